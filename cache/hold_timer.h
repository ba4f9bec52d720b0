#pragma once

#include <limits>
#include <optional>

#include "base/time.h"

namespace berth::cache {

// Times a hold that has no known start. After `timeout` without a gain the hold lapses for another `timeout`, and then
// stands again. A gain is a Lack smaller than any since the hold last began to stand. Holds that alternated could keep
// a Workload waiting for ever, so a second lapse in a row lasts until a multiple of twice the timeout: all such holds
// then stand and lapse together.
class HoldTimer {
 public:
  // How far the hold's owner is from starting: zero once it could start, and infinite for what is not measured.
  struct Lack {
    float quota = std::numeric_limits<float>::infinity();
    float room = std::numeric_limits<float>::infinity();
  };

  // Records the present lack, and starts the timer if it is stopped. Returns whether the hold stands.
  bool note(Lack lack, Time now, Duration timeout);
  void stop() { since_.reset(); }

  bool has_lapsed(Time now, Duration timeout) const { return since_ && !phase_at(now, timeout).stands; }
  // When the hold will lapse or, if it has lapsed, stand again. The timer must be running.
  Time next_turn(Time now, Duration timeout) const { return phase_at(now, timeout).end; }

 private:
  struct Phase {
    bool stands = false;
    Time end;
  };

  Phase phase_at(Time now, Duration timeout) const;

  // The time of the timer's start, or of the last gain.
  std::optional<Time> since_;
  // The least lack in the phase that ends at `least_until_`.
  Lack least_;
  Time least_until_;
};

}  // namespace berth::cache
