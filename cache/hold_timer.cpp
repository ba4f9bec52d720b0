#include "cache/hold_timer.h"

#include <algorithm>
#include <cmath>

namespace berth::cache {

bool HoldTimer::note(Lack lack, Time now, Duration timeout) {
  if (has_lapsed(now, timeout)) return false;
  if (!since_ || now >= least_until_) least_ = {};
  const auto gains = [](float measured, float least) { return measured < least && std::isfinite(least); };
  if (!since_ || gains(lack.quota, least_.quota) || gains(lack.room, least_.room)) since_ = now;
  least_ = {std::min(lack.quota, least_.quota), std::min(lack.room, least_.room)};
  least_until_ = next_turn(now, timeout);
  return true;
}

HoldTimer::Phase HoldTimer::phase_at(Time now, Duration timeout) const {
  const auto by_turns_from = [&](Time start) {
    const auto turns = (now - start) / timeout;
    return Phase{turns % 2 == 0, start + (timeout * (turns + 1))};
  };
  const Time since = since_.value();
  if (now < since + (3 * timeout)) return by_turns_from(since);
  const Duration cycle = 2 * timeout;
  const Time rested = since + (2 * cycle);
  const Time in_step = rested + ((cycle - (rested.time_since_epoch() % cycle)) % cycle);
  return now < in_step ? Phase{false, in_step} : by_turns_from(in_step);
}

}  // namespace berth::cache
