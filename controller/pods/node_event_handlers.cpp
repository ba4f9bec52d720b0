#include "controller/pods/node_event_handlers.h"

namespace berth::controller::pods {

using cache::NodeState;
using informers::Informer;

template <typename T>
void NodeEventHandlers::fill_catalog_from(Informer<T> informer) {
  informer.on_change([this](const Informer<T>::Ptr& before, const Informer<T>::Ptr& after) {
    edit([&](NodeState& state) { state.set_object((after ? after : before)->meta.key, after); });
  });
}

// An Informer is only a handle: its store and handlers stay with the set.
template <typename... Each>
void NodeEventHandlers::fill_catalog_with() {
  (fill_catalog_from(Informer<Each>(ctx_.informers)), ...);
}

NodeEventHandlers::NodeEventHandlers(ControllerContext& ctx, cache::SchedulerCache& cache,
                                     Informer<api::Namespace>& namespaces)
    : nodes(ctx.informers),
      // The longest list, and one that no other needs before its own.
      pods(ctx.informers, {.field_selector = "status.phase!=Succeeded,status.phase!=Failed", .stage = std::nullopt}),
      claims(ctx.informers),
      volumes(ctx.informers),
      ctx_(ctx),
      cache_(cache) {
  nodes.on_change([this](const auto& before, const auto& after) {
    edit([&](NodeState& state) { after ? state.set_node(after) : state.remove_node(before->meta.key.name); });
  });
  namespaces.on_change([this](const auto& before, const auto& after) {
    edit([&](NodeState& state) {
      state.set_namespace((after ? after : before)->meta.key.name, after ? after->meta.labels : api::Labels());
    });
  });
  pods.on_change([this](const api::PodPtr& before, const api::PodPtr& after) {
    if (before && after && cache::NamespaceUsage::counts_alike(*before, *after)) return;
    edit([&](NodeState& state) { state.count_pod(before.get(), after.get()); });
  });
  fill_catalog_from(claims);
  fill_catalog_from(volumes);
  fill_catalog_with<api::StorageClass, api::CsiNode, api::CsiDriver, api::CsiStorageCapacity, api::VolumeAttachment,
                    api::Service, api::PodDisruptionBudget>();
  // An image that is newer than its RBAC still starts.
  fill_catalog_from(Informer<api::ResourceQuota>(ctx.informers, {.need = informers::Need::Optional}));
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
