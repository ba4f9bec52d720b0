#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>

#include "base/time.h"

namespace berth::controller {

// Tells when Workloads come and go so fast that a status which only informs would soon be out of date. The API server
// is then better spent on the writes that start work.
class Burst {
 public:
  // A burst lasts while there have been this many changes within the window, and no lull since.
  static constexpr std::size_t changes = 10;
  static constexpr std::chrono::seconds window{5};
  static constexpr std::chrono::seconds lull{2};

  void note_change(Instant now) {
    expiries_.at(oldest_) = now + window;
    oldest_ = (oldest_ + 1) % changes;
    end_ = std::min(expiries_.at(oldest_), now + lull);
  }

  // Unless there are more changes. In the past while there is no burst.
  Instant end() const { return end_; }

 private:
  std::array<Instant, changes> expiries_{};
  std::size_t oldest_ = 0;
  Instant end_;
};

}  // namespace berth::controller
