#pragma once

#include <unordered_map>

#include "controller/framework/reconciler.h"
#include "controller/pods/node_event_handlers.h"

namespace berth::controller::pods {

// Clears the allocations that the scheduler has found to be of no use. A claim that has changed since is left alone.
class Deallocator {
 public:
  Deallocator(ControllerContext& ctx, NodeEventHandlers& handlers);

  void start() { reconciler_.start(); }
  void add(cache::ResourceClaimPtr claim);
  // Whether a write that clears this version's allocation may yet be stored.
  bool is_under_way(const api::ResourceClaim& claim) const;

 private:
  struct Deallocation {
    enum class Stage : std::uint8_t { Decided, PodIsUnbound, Sent };

    cache::ResourceClaimPtr claim;
    Stage stage = Stage::Decided;
  };

  ApiCall check_pod(const cache::ResourceClaimPtr& claim);
  ReconcileResult reconcile(const api::ObjectKey& key);

  const NodeEventHandlers& handlers_;
  std::unordered_map<api::ObjectKey, Deallocation> decided_;
  Reconciler reconciler_;
};

}  // namespace berth::controller::pods
