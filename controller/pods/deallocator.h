#pragma once

#include <unordered_map>

#include "controller/framework/reconciler.h"
#include "controller/pods/node_event_handlers.h"

namespace berth::controller::pods {

// Clears the allocations that the scheduler has found to be of no use. A claim that has changed since is left alone.
class Deallocator {
 public:
  Deallocator(ControllerContext& ctx, const NodeEventHandlers& handlers);

  void start() { reconciler_.start(); }
  void add(cache::ResourceClaimPtr claim);

 private:
  ReconcileResult reconcile(const api::ObjectKey& key);

  const NodeEventHandlers& handlers_;
  std::unordered_map<api::ObjectKey, cache::ResourceClaimPtr> decided_;
  Reconciler reconciler_;
};

}  // namespace berth::controller::pods
