#pragma once

#include <unordered_map>

#include "controller/framework/controller_context.h"
#include "controller/framework/queue_event_handlers.h"
#include "controller/framework/reconciler.h"

namespace berth::controller {

// Stores each LocalQueue's run times in its annotation, at most once a minute. A restart learns what is missing there
// from the Workloads that have ended since, if they still exist. I/O thread only.
class RunTimesWriter {
 public:
  RunTimesWriter(ControllerContext& ctx, QueueEventHandlers& handlers);

  void start() { reconciler_.start(); }

 private:
  ReconcileResult reconcile(const api::ObjectKey& key) EXCLUDES(cache::ContextRank::lock);

  ControllerContext& ctx_;
  QueueEventHandlers& handlers_;
  std::unordered_map<api::ObjectKey, Instant> next_writes_;
  Reconciler reconciler_;
};

}  // namespace berth::controller
