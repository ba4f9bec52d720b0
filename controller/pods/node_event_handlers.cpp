#include "controller/pods/node_event_handlers.h"

namespace berth::controller::pods {

using cache::NodeState;
using informers::Informer;

NodeEventHandlers::NodeEventHandlers(ControllerContext& ctx, cache::SchedulerCache& cache)
    : nodes(ctx.informers),
      // The longest list, and one that no other needs before its own.
      pods(ctx.informers, {.field_selector = "status.phase!=Succeeded,status.phase!=Failed", .stage = std::nullopt}),
      placement_kinds(cache::PlacementKinds::make<Informer>([&]<typename Object> {
        // Without the right to list ResourceQuotas, as under older RBAC, Berth still starts.
        const bool is_optional = std::is_same_v<Object, api::ResourceQuota>;
        return Informer<Object>(ctx.informers,
                                {.need = is_optional ? informers::Need::Optional : informers::Need::Required});
      })),
      ctx_(ctx),
      cache_(cache) {
  nodes.on_change([this](const auto& before, const auto& after) {
    edit([&](NodeState& state) { after ? state.set_node(after) : state.remove_node(before->meta.key.name); });
  });

  pods.on_change([this](const api::PodPtr& before, const api::PodPtr& after) {
    if (before && after && cache::NamespaceUsage::counts_alike(*before, *after)) return;
    edit([&](NodeState& state) { state.count_pod(before.get(), after.get()); });
  });
  cache::PlacementKinds::for_each([this]<typename Object> {
    informer<Object>().on_change([this](const auto& before, const auto& after) {
      this->edit([&](NodeState& state) { state.set_object((after ? after : before)->meta.key, after); });
    });
  });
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
