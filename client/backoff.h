#pragma once

#include <algorithm>

#include "base/time.h"

namespace berth::client {

// A wait that doubles with each failure in a row.
struct Backoff {
  Duration initial;
  Duration max;

  // `initial` after the first failure.
  constexpr Duration after(int failures) const {
    Duration wait = initial;
    for (int i = 1; i < failures && wait < max; ++i) wait *= 2;
    return std::min(wait, max);
  }
};

}  // namespace berth::client
