#pragma once

#include <functional>

#include "client/api_server.h"
#include "client/event_loop.h"
#include "config/configuration.h"
#include "controller/runtime/events.h"
#include "controller/runtime/mandate.h"

namespace berth::informers {
class InformerSet;
}

namespace berth::controller {

namespace metrics {
class Instruments;
}

// What every controller works with. All of it belongs to the I/O thread, and outlives the controllers.
struct Runtime {
  bool may_act() const { return mandate == nullptr || mandate->is_granted(); }

  client::EventLoop& loop;
  client::ApiServer& api;
  informers::InformerSet& informers;
  EventSink& events;
  // Its `scheduler` block changes on a reload: on the I/O thread, under both locks.
  const config::Configuration& config;
  // Ends the scheduling loop's wait. Cheap, and safe on any thread.
  std::function<void()> wake_scheduler;
  // Null when there are no metrics. Safe on any thread.
  metrics::Instruments* instruments = nullptr;
  // Null where there is never a standby.
  Mandate* mandate = nullptr;
};

}  // namespace berth::controller
