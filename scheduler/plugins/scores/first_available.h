#pragma once

#include <algorithm>
#include <ranges>

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// Prefers nodes that serve the pod's requests by earlier entries of their `firstAvailable` lists.
class FirstAvailableScore {
 public:
  static constexpr std::int64_t weight = 2;

  explicit FirstAvailableScore(const CycleState& cycle) : fit_(cycle.devices) {
    for (const cache::DeviceNeeds::Need& need : fit_.needs().unallocated) {
      for (const auto& alternatives : need.matcher->requests) worst_ += std::ssize(alternatives) - 1;
    }
  }

  bool applies() const { return worst_ > 0; }
  bool is_ideal(const NodeInfo& node) const { return entries_skipped(node) == 0; }
  std::int64_t estimate(const NodeInfo& node) const {
    return applies() ? full_score - (full_score * entries_skipped(node) / worst_) : 0;
  }

  void score(FeasibleNodes nodes, Scores scores) const {
    std::ranges::transform(nodes, scores.begin(), [&](const NodeInfo* node) { return estimate(*node); });
  }

 private:
  std::int64_t entries_skipped(const NodeInfo& node) const {
    const cache::SearchResult found = fit_.search(node);
    if (!found) return worst_;
    std::int64_t skipped = 0;
    for (const cache::DeviceNeeds::Need& need : fit_.needs().unallocated) {
      for (const auto& alternatives : need.matcher->requests) {
        const auto chosen = std::ranges::find_if(alternatives, [&](const cache::RequestMatcher& each) {
          return std::ranges::count(found.devices, &each, &cache::DeviceUse::matcher) > 0;
        });
        if (chosen != alternatives.end()) skipped += chosen - alternatives.begin();
      }
    }
    return skipped;
  }

  const cache::DeviceFit& fit_;
  // The entries that are skipped if every request gets its last.
  std::int64_t worst_ = 0;
};

}  // namespace berth::scheduler
