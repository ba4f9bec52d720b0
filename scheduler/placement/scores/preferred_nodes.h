#pragma once

#include <algorithm>

#include "scheduler/placement/plugin.h"

namespace berth::scheduler::placement {

class PreferredNodeScore {
 public:
  static constexpr std::int64_t weight = 2;

  explicit PreferredNodeScore(const Subject& subject) : preferences_(subject.pod.rules().preferred_nodes) {
    for (const api::PreferredNodes& preference : preferences_) all_weights_ += preference.weight;
  }

  bool applies() const { return !preferences_.empty(); }
  bool is_ideal(const NodeInfo& node) const { return matched(node) == all_weights_; }
  // Generous, because the best that any node offers is not known yet.
  std::int64_t estimate(const NodeInfo& node) const {
    const std::int64_t sum = matched(node);
    return sum == 0 ? 0 : full_score + (full_score * sum / std::max(full_score, all_weights_));
  }

  void score(Candidates nodes, Scores scores) const {
    std::ranges::transform(nodes, scores.begin(), [&](const NodeInfo* node) { return matched(*node); });
    const std::int64_t most = std::max<std::int64_t>(1, std::ranges::max(scores));
    for (std::int64_t& each : scores) each = full_score * each / most;
  }

 private:
  std::int64_t matched(const NodeInfo& node) const {
    std::int64_t sum = 0;
    for (const api::PreferredNodes& preference : preferences_) {
      if (preference.term.matches(node.name, node.node->meta.labels)) sum += preference.weight;
    }
    return sum;
  }

  std::span<const api::PreferredNodes> preferences_;
  std::int64_t all_weights_ = 0;
};

}  // namespace berth::scheduler::placement
