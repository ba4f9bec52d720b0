#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "cache/quota/workload_info.h"

namespace berth::scheduler {

using Workloads = std::vector<const cache::WorkloadInfo*>;

// Puts back each victim without which `fits` still holds. Goes from the last to the first, so that the first are the
// likeliest to stay removed.
void reprieve_needless(auto& victims, const auto& set_removed, const auto& fits) {
  for (std::size_t i = victims.size(); i-- > 0;) {
    set_removed(victims[i], false);
    if (fits()) {
      victims.erase(victims.begin() + static_cast<std::ptrdiff_t>(i));
    } else {
      set_removed(victims[i], true);
    }
  }
}

// The candidates that must go for `fits` to hold, none of them needlessly, and the earlier ones by preference. Leaves
// exactly those removed. `set_removed(entry, removed)` takes one out of the caches, or puts it back. Planning is slow,
// so `fits` is asked at doubling intervals.
std::optional<Workloads> least_victims(std::span<const cache::WorkloadInfo* const> candidates, const auto& set_removed,
                                       const auto& fits) {
  Workloads victims;
  for (std::size_t stride = 1; !fits(); stride *= 2) {
    if (victims.size() == candidates.size()) {
      for (const cache::WorkloadInfo* victim : victims) set_removed(*victim, false);
      return std::nullopt;
    }
    for (const cache::WorkloadInfo* next :
         candidates.subspan(victims.size(), std::min(stride, candidates.size() - victims.size())))
      set_removed(*victims.emplace_back(next), true);
  }
  reprieve_needless(
      victims, [&](const cache::WorkloadInfo* victim, bool removed) { set_removed(*victim, removed); }, fits);
  return victims;
}

}  // namespace berth::scheduler
