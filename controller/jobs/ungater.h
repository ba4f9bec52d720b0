#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "controller/framework/queue_event_handlers.h"
#include "controller/framework/reconciler.h"
#include "controller/jobs/reserving_workloads.h"

namespace berth::controller {

// Lifts the gate from as many pods of an elastic job as its admitted slice counts, lowest name first. I/O thread only.
class Ungater {
 public:
  Ungater(ControllerContext& ctx, QueueEventHandlers& handlers, const ReservingWorkloads& workloads,
          informers::Informer<api::Pod> pods);

  void start() { reconciler_.start(); }

 private:
  // The pods of one pod set that are not being deleted.
  struct Pods {
    std::set<Name> waiting;
    // Without the gate, or about to be.
    std::unordered_set<Name> let_through;
  };

  void follow_pod(const api::PodPtr& before, const api::PodPtr& after);
  void let_through_soon(const api::ObjectKey& gang);
  void let_through(const api::ObjectKey& gang);
  ReconcileResult reconcile(const api::ObjectKey& key) EXCLUDES(cache::ContextRank::lock);

  ControllerContext& ctx_;
  QueueEventHandlers& handlers_;
  const ReservingWorkloads& workloads_;
  informers::Informer<api::Pod> pods_;
  // By gang, and then by pod set.
  std::unordered_map<api::ObjectKey, std::map<Name, Pods>> gangs_;
  std::unordered_set<api::ObjectKey> due_;
  Reconciler reconciler_;
};

}  // namespace berth::controller
