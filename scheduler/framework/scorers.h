#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "scheduler/plugins/scores/allocation.h"
#include "scheduler/plugins/scores/first_available.h"
#include "scheduler/plugins/scores/image_locality.h"
#include "scheduler/plugins/scores/preferred_nodes.h"
#include "scheduler/plugins/scores/preferred_pods.h"
#include "scheduler/plugins/scores/prefix.h"
#include "scheduler/plugins/scores/soft_spread.h"
#include "scheduler/plugins/scores/soft_taints.h"

namespace berth::scheduler {

// The allocation score and the preferences, weighted and summed.
template <typename... Each>
class WeightedSum {
 public:
  WeightedSum(const CycleState& cycle, config::NodeScoring scoring)
      : allocation_(cycle, scoring), preferences_(Each(cycle)...) {}

  // Without preferences the allocation score alone decides, and `estimate` orders nodes as `score` would.
  bool has_preferences() const { return (std::get<Each>(preferences_).applies() || ...); }

  // A score from the pod and this node alone, used to choose which nodes to score in full.
  struct Estimate {
    std::int64_t points = 0;
    // Where the allocation score has one, it breaks ties and is left out of the points.
    std::optional<std::uint64_t> precedence;
  };
  Estimate estimate(const NodeInfo& node) const {
    const std::optional<std::uint64_t> precedence = allocation_.precedence(node);
    return {((precedence ? 0 : allocation_.of(node)) + ... + estimate_one(std::get<Each>(preferences_), node)),
            precedence};
  }

  // Returns a test for the nodes that no preference could rate higher. The test is valid until the cluster changes.
  auto test_for_ideal() const {
    return [... scorer = if_it_applies(std::get<Each>(preferences_))](const NodeInfo& node) {
      return ((scorer == nullptr || scorer->is_ideal(node)) && ...);
    };
  }

  // `nodes` must not be empty.
  std::vector<std::int64_t> score(FeasibleNodes nodes) const {
    std::vector<std::int64_t> totals(nodes.size());
    std::ranges::transform(nodes, totals.begin(), [&](const NodeInfo* node) { return allocation_.of(*node); });
    (add_one(std::get<Each>(preferences_), nodes, totals), ...);
    return totals;
  }

 private:
  template <typename Scorer>
  static const Scorer* if_it_applies(const Scorer& scorer) {
    return scorer.applies() ? &scorer : nullptr;
  }

  template <typename Scorer>
  static std::int64_t estimate_one(const Scorer& scorer, const NodeInfo& node) {
    if constexpr (requires { scorer.estimate(node); }) {
      return Scorer::weight * scorer.estimate(node);
    } else {
      return 0;
    }
  }

  template <typename Scorer>
  static void add_one(const Scorer& scorer, FeasibleNodes nodes, Scores totals) {
    if (!scorer.applies()) return;
    std::vector<std::int64_t> scores(nodes.size());
    scorer.score(nodes, scores);
    for (std::size_t i = 0; i < nodes.size(); ++i) totals[i] += Scorer::weight * scores[i];
  }

  AllocationScore allocation_;
  std::tuple<Each...> preferences_;
};

using Scorers = WeightedSum<SoftTaintScore, PreferredNodeScore, SoftSpreadScore, PreferredPodScore, ImageScore,
                            FirstAvailableScore, PrefixScore>;

}  // namespace berth::scheduler
