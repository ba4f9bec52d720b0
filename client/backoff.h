#pragma once

#include <algorithm>

#include "api/time.h"

namespace berth::client {

// A wait that doubles with each failure in a row.
struct Backoff {
  api::Duration initial;
  api::Duration max;

  // `initial` after the first failure.
  constexpr api::Duration after(int failures) const {
    api::Duration wait = initial;
    for (int i = 1; i < failures && wait < max; ++i) wait *= 2;
    return std::min(wait, max);
  }
};

}  // namespace berth::client
