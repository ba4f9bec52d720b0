#include "controller/pods/node_event_handlers.h"

#include <algorithm>
#include <array>

namespace berth::controller::pods {

using cache::NodeState;
using informers::Informer;

namespace {

template <typename Object>
constexpr informers::Need need_for = informers::Need::Required;
// Without the right to list them, as under older RBAC, Berth still starts.
template <>
constexpr informers::Need need_for<api::ResourceQuota> = informers::Need::Optional;
// No release of Kubernetes serves them by default.
template <>
constexpr informers::Need need_for<api::PodGroup> = informers::Need::OnDemand;

}  // namespace

NodeEventHandlers::NodeEventHandlers(ControllerContext& ctx, cache::SchedulerCache& cache, DeviceEventHandlers& devices)
    : nodes(ctx.informers),
      // The longest list, and one that no other needs before its own.
      pods(ctx.informers, {.field_selector = "status.phase!=Succeeded,status.phase!=Failed", .stage = std::nullopt}),
      placement_kinds(cache::PlacementKinds::make<Informer>(
          [&]<typename Object> { return Informer<Object>(ctx.informers, {.need = need_for<Object>}); })),
      alpha_pod_groups(ctx.informers, {.need = need_for<api::PodGroup>, .kind = api::PodGroup::alpha_kind}),
      resource_claims(devices.claims()),
      ctx_(ctx),
      cache_(cache) {
  nodes.on_change([this](const auto& before, const auto& after) {
    edit([&](NodeState& state) { after ? state.set_node(after) : state.remove_node(before->meta.key.name); });
  });

  pods.on_change([this](const api::PodPtr& before, const api::PodPtr& after) {
    if (before && after && cache::NamespaceUsage::counts_alike(*before, *after)) return;
    edit([&](NodeState& state) { state.count_pod(before.get(), after.get()); });
    if (before || after->rules().pod_group.empty()) return;
    const std::array versions{&informer<api::PodGroup>(), &alpha_pod_groups};
    if (std::ranges::count(versions, informers::Availability::Listed, &Informer<api::PodGroup>::availability) > 0)
      return;
    for (Informer<api::PodGroup>* version : versions) version->expect();
  });
  pods.on_change([&devices](const api::PodPtr& before, const api::PodPtr& after) {
    if (!before && after->has_resource_claims()) devices.expect();
  });
  const auto store = [this](const auto& before, const auto& after) {
    this->edit([&](NodeState& state) { state.set_object((after ? after : before)->meta.key, after); });
  };
  cache::PlacementKinds::for_each([&]<typename Object> { informer<Object>().on_change(store); });
  alpha_pod_groups.on_change(store);
}

api::PodPtr NodeEventHandlers::latest(const api::Pod& pod) const {
  api::PodPtr found = pods.get(pod.meta.key);
  return found && found->meta.uid == pod.meta.uid ? found : nullptr;
}

api::PodPtr NodeEventHandlers::latest_unbound(const api::Pod& pod) const {
  api::PodPtr found = latest(pod);
  if (!found || !found->node_name.empty() || found->meta.deleted) return nullptr;
  return found->ungated_to.empty() || found->scheduler_name == ctx_.config.scheduler.name ? found : nullptr;
}

}  // namespace berth::controller::pods
