#pragma once

#include <limits>
#include <optional>

#include "base/time.h"

namespace berth::cache {

// Ends a hold that has no known start: after `timeout` without a gain it lapses, for as long again, and then stands
// anew. A gain is a lack smaller than any since it last began to stand.
// Holds that stood by turns could keep somebody waiting for ever, so a second lapse in a row lasts until all such holds
// are in step.
class HoldTimer {
 public:
  // Each is zero once the owner could start. Infinite for what a hold does not measure.
  struct Lack {
    float quota = std::numeric_limits<float>::infinity();
    float room = std::numeric_limits<float>::infinity();
  };

  // Starts it if need be. Returns whether the hold stands.
  bool note(Lack lack, Time now, Duration timeout);
  void stop() { since_.reset(); }

  bool has_lapsed(Time now, Duration timeout) const { return since_ && !phase_at(now, timeout).stands; }
  // When the hold will lapse or, if it has, stand again. The timer runs.
  Time next_turn(Time now, Duration timeout) const { return phase_at(now, timeout).end; }

 private:
  struct Phase {
    bool stands = false;
    Time end;
  };

  Phase phase_at(Time now, Duration timeout) const;

  // Since its start, or its last gain.
  std::optional<Time> since_;
  // Of the phase with that end.
  Lack least_;
  Time least_until_;
};

}  // namespace berth::cache
