#pragma once

#include <unordered_map>

#include "controller/framework/reconciler.h"
#include "controller/pods/node_event_handlers.h"
#include "scheduler/framework/decisions.h"

namespace berth::controller::pods {

// Tells a pod why it waits: its PodScheduled condition, its nominated node and a FailedScheduling event.
// A change of amounts alone writes nothing. The event is renewed before it expires.
class PodConditionWriter {
 public:
  PodConditionWriter(ControllerContext& ctx, NodeEventHandlers& handlers);

  void start() { reconciler_.start(); }
  // Replaces the pod's last notice. Nothing is written if it is replaced or withdrawn within `patience`.
  void report(scheduler::PendingPod notice, Duration patience = {});
  void withdraw(const api::ObjectKey& pod) { reports_.erase(pod); }

 private:
  struct Report {
    // The same cause as the notice's, with the latest amounts.
    cache::PendingReasonPtr latest;
    // What the pod's status says, or is to say.
    scheduler::PendingPod notice;
    Instant not_before;
    Instant renew_at;
    // Whether a write has been sent whose event is yet to be recorded.
    bool event_owed = false;
  };

  ReconcileResult reconcile(const api::ObjectKey& key);
  void record_event(Report& report);

  ControllerContext& ctx_;
  NodeEventHandlers& handlers_;
  std::unordered_map<api::ObjectKey, Report> reports_;
  Reconciler reconciler_;
};

}  // namespace berth::controller::pods
