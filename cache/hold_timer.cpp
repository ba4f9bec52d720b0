#include "cache/hold_timer.h"

#include <algorithm>
#include <cmath>

namespace berth::cache {

bool HoldTimer::note(Lack lack, api::Time now, api::Duration timeout) {
  if (has_lapsed(now, timeout)) return false;
  if (!since_ || now - *since_ >= timeout) {
    since_ = since_ ? next_turn(now, timeout) - timeout : now;
    least_ = {};
  }
  const auto gains = [](float measured, float least) { return measured < least && std::isfinite(least); };
  if (gains(lack.quota, least_.quota) || gains(lack.room, least_.room)) since_ = now;
  least_ = {std::min(lack.quota, least_.quota), std::min(lack.room, least_.room)};
  return true;
}

api::Time HoldTimer::next_turn(api::Time now, api::Duration timeout) const {
  const api::Time since = since_.value();
  return since + (timeout * (((now - since) / timeout) + 1));
}

}  // namespace berth::cache
