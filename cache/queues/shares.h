#pragma once

#include <compare>
#include <cstdint>

#include "cache/queues/quota_tree.h"

namespace berth::cache {

// How much of its cohort's quota a ClusterQueue or cohort borrows, for its weight. Less is more deserving.
struct Share {
  // It borrows with a weight of zero. That is more than any other share, and `value` is then not weighted.
  bool boundless = false;
  // In thousandths, of the resource of which it borrows the largest part.
  double value = 0;

  // As status shows it.
  std::int64_t rounded_up() const;
  auto operator<=>(const Share&) const = default;
};

Share share_of(const QuotaNode& node);

}  // namespace berth::cache
