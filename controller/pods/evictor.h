#pragma once

#include <functional>
#include <unordered_map>

#include "controller/framework/reconciler.h"
#include "controller/pods/node_event_handlers.h"
#include "scheduler/framework/decisions.h"

namespace berth::controller::pods {

// Marks each victim of a preemption as a DisruptionTarget, and then deletes it.
// A victim is spared if its preemptor is a pod that stops waiting first, or the API server refuses.
// A pod that an elastic Job gives up is not marked, but taken off the Job's books, and is never spared.
class Evictor {
 public:
  using AwaitsWorkload = std::function<bool(const api::Pod&)>;

  Evictor(ControllerContext& ctx, NodeEventHandlers& handlers, AwaitsWorkload awaits_workload);

  void start() { reconciler_.start(); }
  void add(scheduler::PodEviction eviction);

 private:
  struct EvictionState {
    scheduler::PodEviction eviction;
    bool marked = false;
    bool delete_sent = false;
  };
  using Evictions = std::unordered_map<api::ObjectKey, EvictionState>;

  ReconcileResult reconcile(const api::ObjectKey& key);
  void take_reply(const api::Pod& victim, const client::Response& response);
  void finish(Evictions::iterator entry);
  void spare(Evictions::iterator entry);

  ControllerContext& ctx_;
  NodeEventHandlers& handlers_;
  AwaitsWorkload awaits_workload_;
  Evictions victims_;
  Reconciler reconciler_;
};

}  // namespace berth::controller::pods
