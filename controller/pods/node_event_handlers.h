#pragma once

#include "cache/nodes/scheduler_cache.h"
#include "controller/framework/controller_context.h"
#include "controller/framework/device_event_handlers.h"
#include "informers/informer.h"

namespace berth::controller::pods {

// Copies every change of the node side's informers into the SchedulerCache, but for pods: those go through the
// PodEventHandler. Everything in this folder belongs to the I/O thread.
class NodeEventHandlers {
 public:
  NodeEventHandlers(ControllerContext& ctx, cache::SchedulerCache& cache, DeviceEventHandlers& devices);
  NodeEventHandlers(const NodeEventHandlers&) = delete;
  NodeEventHandlers& operator=(const NodeEventHandlers&) = delete;

  // Runs `change(NodeState&)` under the lock, and wakes the scheduler if that leaves it something to do.
  template <typename Change>
  void edit(Change change) EXCLUDES(cache::CacheRank::lock) {
    bool wanted = false;
    {
      const cache::SchedulerCache::Editor state(cache_);
      change(*state);
      wanted = state->needs_cycle();
    }
    if (wanted) ctx_.wake_scheduler();
  }
  const cache::SchedulerCache& cache() const { return cache_; }

  // The latest version of that very pod. Null once it has ended or gone.
  api::PodPtr latest(const api::Pod& pod) const;
  // The same, and null too once it is bound, being deleted, or ungated for another scheduler.
  api::PodPtr latest_unbound(const api::Pod& pod) const;

  informers::Informer<api::Node> nodes;
  informers::Informer<api::Pod> pods;
  cache::PlacementKinds::Tuple<informers::Informer> placement_kinds;
  informers::Informer<api::PersistentVolumeClaim>& claims = informer<api::PersistentVolumeClaim>();
  informers::Informer<api::PersistentVolume>& volumes = informer<api::PersistentVolume>();
  informers::Informer<api::PodGroup> alpha_pod_groups;
  informers::Informer<api::ResourceClaim>& resource_claims;

 private:
  template <typename Object>
  informers::Informer<Object>& informer() {
    return std::get<informers::Informer<Object>>(placement_kinds);
  }

  ControllerContext& ctx_;
  cache::SchedulerCache& cache_;
};

}  // namespace berth::controller::pods
