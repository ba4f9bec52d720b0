#pragma once

#include <unordered_map>

#include "controller/framework/reconciler.h"
#include "controller/pods/node_event_handlers.h"

namespace berth::controller::pods {

// Ends a pod of another scheduler that Berth has steered to a node, once that node has been unable to take it for
// `scheduler.replanTimeout`. Its selector cannot be changed, but its replacement can be steered anew.
class SteeredPods {
 public:
  SteeredPods(ControllerContext& ctx, NodeEventHandlers& handlers);

  void start() { reconciler_.start(); }

 private:
  struct StuckPod {
    Instant since;
    bool is_marked = false;
  };

  ReconcileResult reconcile(const api::ObjectKey& key);

  ControllerContext& ctx_;
  NodeEventHandlers& handlers_;
  std::unordered_map<api::ObjectKey, StuckPod> stuck_;
  Reconciler reconciler_;
};

}  // namespace berth::controller::pods
