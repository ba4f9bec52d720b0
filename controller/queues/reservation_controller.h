#pragma once

#include "controller/framework/controller_context.h"
#include "controller/framework/queue_event_handlers.h"
#include "controller/framework/reconciler.h"

namespace berth::controller {

// Stores what the scheduler has decided for each Reservation, and tells of it in events. I/O thread only.
class ReservationController {
 public:
  ReservationController(ControllerContext& ctx, QueueEventHandlers& handlers);

  void start() { reconciler_.start(); }

 private:
  ReconcileResult reconcile(const api::ObjectKey& key) EXCLUDES(cache::ContextRank::lock);

  QueueEventHandlers& handlers_;
  Reconciler reconciler_;
};

}  // namespace berth::controller
