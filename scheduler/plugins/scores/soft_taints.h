#pragma once

#include <algorithm>

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// Away from PreferNoSchedule taints.
class SoftTaintScore {
 public:
  static constexpr std::int64_t weight = 3;

  explicit SoftTaintScore(const Subject& subject) : subject_(subject) {}

  bool applies() const { return subject_.state.cluster().has_soft_taints(); }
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
      return taint.effect == api::TaintEffect::PreferNoSchedule && !api::is_tolerated(taint, subject_.pod.tolerations);
    });
  }

  const Subject& subject_;
};

}  // namespace berth::scheduler
