#include "cache/queues/shares.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace berth::cache {

std::int64_t Share::rounded_up() const {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  return boundless || value >= static_cast<double>(most) ? most : static_cast<std::int64_t>(std::ceil(value));
}

Share share_of(const QuotaNode& node) {
  api::NameMap<api::Total> borrowed;
  for (const auto& [key, account] : node.accounts) {
    if (account.borrowed() > 0) borrowed[key.resource] += account.borrowed();
  }
  if (borrowed.empty()) return {};

  api::NameMap<api::Total> lendable;
  for (const auto& [key, account] : node.parent->accounts) {
    if (borrowed.contains(key.resource)) lendable[key.resource] += account.ceiling();
  }
  double dominant = 0;
  for (const auto& [resource, total] : lendable) {
    if (total == 0) continue;
    dominant = std::max(dominant, static_cast<double>(borrowed.get(resource)) * 1000 / static_cast<double>(total));
  }
  if (node.weight <= 0) return {.boundless = dominant > 0, .value = dominant};
  return {.value = dominant / node.weight};
}

}  // namespace berth::cache
