#pragma once

#include <algorithm>

#include "scheduler/plugins/plugin.h"
#include "scheduler/plugins/scores/allocation.h"

namespace berth::scheduler {

// Prefers nodes that lately ran pods with the same leading segments of `berth.dev/prefix`. The score is the number of
// matching segments, and one segment outweighs any difference in allocation.
class PrefixScore {
 public:
  static constexpr std::int64_t weight = AllocationScore::highest + 1;

  explicit PrefixScore(const CycleState& cycle) : chain_(cycle.pod.rules().prefix), index_(cycle.nodes.prefixes()) {}

  bool applies() const { return !chain_.empty() && !index_.holders(chain_.front()).empty(); }
  bool is_ideal(const NodeInfo& node) const { return index_.matched(node.id, chain_) == chain_.size(); }

  void score(FeasibleNodes nodes, Scores scores) const {
    std::ranges::transform(nodes, scores.begin(), [&](const NodeInfo* node) {
      return static_cast<std::int64_t>(index_.matched(node->id, chain_));
    });
  }

 private:
  cache::PrefixIndex::Chain chain_;
  const cache::PrefixIndex& index_;
};

}  // namespace berth::scheduler
