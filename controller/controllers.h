#pragma once

#include <memory>

#include "controller/runtime/review.h"
#include "controller/runtime/runtime.h"
#include "controller/runtime/scheduling_loop.h"

namespace berth::controller {

// Every controller, and the caches that they share. The daemon gives it its threads.
class Controllers {
 public:
  // Registers the informers. No other thread runs yet.
  explicit Controllers(Runtime& runtime);
  ~Controllers();

  // On the I/O thread, once all informers have synced.
  void start();
  // On the scheduling thread, only after `start`.
  CycleResult cycle();
  // Asked for once, on the I/O thread, after `start`. The webhooks themselves run on the serving thread.
  WebhookRoutes webhooks();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::controller
