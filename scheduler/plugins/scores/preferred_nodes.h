#pragma once

#include <algorithm>
#include <map>

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

class PreferredNodeScore {
 public:
  static constexpr std::int64_t weight = 2;

  explicit PreferredNodeScore(const CycleState& cycle)
      : preferences_(cycle.pod.rules().preferred_nodes), attainable_(most_on_one_node(preferences_)) {}

  bool applies() const { return !preferences_.empty(); }
  bool is_ideal(const NodeInfo& node) const { return matched(node) == attainable_; }
  // Overestimates, because the score is relative to the best node's sum, which is not known yet.
  std::int64_t estimate(const NodeInfo& node) const {
    const std::int64_t sum = matched(node);
    return sum == 0 ? 0 : full_score + (full_score * sum / std::max(full_score, attainable_));
  }

  void score(FeasibleNodes nodes, Scores scores) const {
    std::ranges::transform(nodes, scores.begin(), [&](const NodeInfo* node) { return matched(*node); });
    const std::int64_t most = std::max<std::int64_t>(1, std::ranges::max(scores));
    for (std::int64_t& each : scores) each = full_score * each / most;
  }

 private:
  // An upper bound on a node's sum of weights. Terms that ask for different values of one label cannot both match.
  static std::int64_t most_on_one_node(std::span<const api::PreferredNodes> preferences) {
    std::int64_t most = 0;
    std::map<Name, std::map<Name, std::int64_t>> by_label;
    for (const api::PreferredNodes& preference : preferences) {
      const auto& rules = preference.term.labels;
      const auto choice = std::ranges::find(rules, api::Requirement::Operator::In, &api::Requirement::op);
      if (choice == rules.end()) {
        most += preference.weight;
      } else {
        for (const Name& value : choice->values) by_label[choice->key][value] += preference.weight;
      }
    }
    for (const auto& [label, by_value] : by_label)
      most += std::ranges::max_element(by_value, {}, [](const auto& each) { return each.second; })->second;
    return most;
  }

  std::int64_t matched(const NodeInfo& node) const {
    std::int64_t sum = 0;
    for (const api::PreferredNodes& preference : preferences_) {
      if (preference.term.matches(node.name, node.node->meta.labels)) sum += preference.weight;
    }
    return sum;
  }

  std::span<const api::PreferredNodes> preferences_;
  std::int64_t attainable_;
};

}  // namespace berth::scheduler
