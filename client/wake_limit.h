#pragma once

#include <algorithm>
#include <chrono>

#include "base/time.h"

namespace berth::client {

// Spaces out the wake-ups of a loop under steady load, so that each finds several things to do: waking with cold caches
// costs more than most tasks. A short run of wake-ups, such as one job's start, is not delayed.
class WakeLimit {
 public:
  using Span = Instant::duration;

  static constexpr Span shortest_interval = std::chrono::milliseconds{5};
  static constexpr Span longest_interval = std::chrono::milliseconds{25};
  // The intervals that a loop may save up while it is quiet.
  static constexpr Span credit = std::chrono::seconds{1};

  // The slower the server answers, the less a pause matters beside that.
  void note_round_trip(Span time) {
    interval_ += (std::clamp(time / round_trip_share, shortest_interval, longest_interval) - interval_) / smoothing;
  }

  // Counts one that ends now, and returns the earliest time for the next.
  Instant note_wake_up(Instant now) { return next_ = std::max(next_, now - credit) + interval_; }

 private:
  static constexpr int round_trip_share = 4;
  static constexpr int smoothing = 4;

  Span interval_ = shortest_interval;
  Instant next_ = Instant::min();
};

}  // namespace berth::client
