#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "client/api_server.h"
#include "client/event_loop.h"
#include "config/configuration.h"
#include "controller/framework/events.h"

namespace berth::informers {
class InformerSet;
}

namespace berth::controller {

namespace metrics {
class Registry;
}

// Whether this replica leads, and so may act. Once set, it stays set for as long as the controllers last. I/O thread
// only.
class Elected {
 public:
  bool is_set() const { return set_; }
  // Call only before `set`. Tasks run in the order of their arrival.
  void when_set(std::function<void()> task) { waiting_.push_back(std::move(task)); }

  void set() {
    set_ = true;
    for (const auto& task : std::exchange(waiting_, {})) task();
  }

 private:
  bool set_ = false;
  std::vector<std::function<void()>> waiting_;
};

// What every controller works with. All of it belongs to the I/O thread, and outlives the controllers.
struct ControllerContext {
  bool may_act() const { return elected == nullptr || elected->is_set(); }

  client::EventLoop& loop;
  client::ApiServer& api;
  informers::InformerSet& informers;
  EventSink& events;
  // The `scheduler` block changes on a reload: on the I/O thread, under both locks.
  const config::Configuration& config;
  // Ends the scheduling loop's wait. Cheap, and safe on any thread.
  std::function<void()> wake_scheduler;
  // Null when there are no metrics. Safe on any thread.
  metrics::Registry* registry = nullptr;
  // Null where there is never a standby.
  Elected* elected = nullptr;
};

}  // namespace berth::controller
