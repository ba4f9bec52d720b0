#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "controller/runtime/events.h"
#include "controller/runtime/mandate.h"

namespace berth::controller {

// Keeps a standby's events back. When it takes over, it sends those that the leader may not have lived to send.
class HeldEvents final : public EventSink {
 public:
  static constexpr std::size_t max_held = 10'000;

  HeldEvents(Mandate& mandate, EventSink& sink) : mandate_(mandate), sink_(sink) {
    mandate.when_granted([this] {
      for (Event& event : std::exchange(held_, {})) sink_.record(std::move(event));
    });
  }

  void record(Event event) override {
    if (mandate_.is_granted()) {
      sink_.record(std::move(event));
    } else if (held_.size() < max_held) {
      held_.push_back(std::move(event));
    }
  }

  // The leader is alive, and has seen what this replica has.
  void leave_to_leader() { held_ = {}; }

 private:
  const Mandate& mandate_;
  EventSink& sink_;
  std::vector<Event> held_;
};

}  // namespace berth::controller
