#pragma once

#include <limits>
#include <optional>

#include "api/time.h"

namespace berth::cache {

// Ends a hold that has no known start: after `timeout` without a gain it lapses, for as long again, and then stands
// anew. A gain is a lack smaller than any since it last began to stand.
class HoldTimer {
 public:
  // Each is zero once the owner could start. Infinite for what a hold does not measure.
  struct Lack {
    float quota = std::numeric_limits<float>::infinity();
    float room = std::numeric_limits<float>::infinity();
  };

  // Starts it if need be. Returns whether the hold stands.
  bool note(Lack lack, api::Time now, api::Duration timeout);
  void stop() { since_.reset(); }

  bool has_lapsed(api::Time now, api::Duration timeout) const { return since_ && (now - *since_) / timeout % 2 == 1; }
  // When the hold will lapse or, if it has, stand again. The timer runs.
  api::Time next_turn(api::Time now, api::Duration timeout) const;

 private:
  std::optional<api::Time> since_;
  Lack least_;
};

}  // namespace berth::cache
