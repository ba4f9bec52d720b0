#pragma once

#include <algorithm>

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// Avoids nodes with PreferNoSchedule taints that the pod does not tolerate.
class SoftTaintScore {
 public:
  static constexpr std::int64_t weight = 3;

  explicit SoftTaintScore(const CycleState& cycle) : cycle_(cycle) {}

  bool applies() const { return cycle_.nodes.cluster().has_soft_taints(); }
  bool is_ideal(const NodeInfo& node) const { return untolerated(node) == 0; }
  std::int64_t estimate(const NodeInfo& node) const { return is_ideal(node) ? full_score : 0; }

  void score(FeasibleNodes nodes, Scores scores) const {
    std::ranges::transform(nodes, scores.begin(), [&](const NodeInfo* node) { return untolerated(*node); });
    const std::int64_t most = std::max<std::int64_t>(1, std::ranges::max(scores));
    for (std::int64_t& each : scores) each = full_score - (full_score * each / most);
  }

 private:
  std::int64_t untolerated(const NodeInfo& node) const {
    return std::ranges::count_if(node.node->taints, [&](const api::Taint& taint) {
      return taint.effect == api::TaintEffect::PreferNoSchedule && !api::is_tolerated(taint, cycle_.pod.tolerations);
    });
  }

  const CycleState& cycle_;
};

}  // namespace berth::scheduler
