#pragma once

#include <functional>
#include <memory>
#include <string>

#include "api/meta.h"
#include "controller/framework/api_call.h"
#include "controller/framework/controller_context.h"

namespace berth::controller {

// Reconciles keys, and makes the calls that they need: one in flight for a key, and `workers` in all. I/O thread only.
//
// After a call, `then` runs and the key is reconciled again:
// - Done: at once, and the call's events are recorded first.
// - Conflict, NotFound: at once. These outcomes are normal, and logged at debug level.
// - Refused, Unknown, or `reconcile` threw: after a backoff that doubles from 5 ms to 30 s. An `add` brings the
//   reconcile forward, but only a call that differs from the failed one is sent before the backoff ends.
//
// A write with the method, path and basis of the key's last settled write (Done, Conflict or NotFound) means that the
// stores are behind. Such a write is held for a second, doubling, or longer if it changed the object, while any other
// call goes out at once. A GET is held only if it found nothing. A key is forgotten once a reconcile asks for no call
// and the key's backoff is over.
//
// Each result says all that the key needs: an `again_after` without a call lasts only until the next reconcile.
//
// Until this replica may act, keys are reconciled but their calls are dropped, so that a standby keeps nothing of
// objects that have gone. Those keys are reconciled again when the replica takes over.
class Reconciler {
 public:
  using Reconcile = std::function<ReconcileResult(const api::ObjectKey&)>;

  // `name` is for the log. `reconcile` never runs from inside one of these methods, and may call them.
  Reconciler(ControllerContext& ctx, std::string name, int workers, Reconcile reconcile);
  ~Reconciler();

  // A key waits once, however often it is added. A key that is added during its call is reconciled afterwards.
  void add(const api::ObjectKey& key);
  // The same, ahead of every key that is not urgent.
  void add_urgent(const api::ObjectKey& key);
  // The earliest time wins. A reconcile that comes sooner does not cancel the delayed one.
  void add_after(const api::ObjectKey& key, Duration delay);
  // Keys added earlier wait for this.
  void start();

 private:
  class Workers;
  std::shared_ptr<Workers> workers_;
};

}  // namespace berth::controller
