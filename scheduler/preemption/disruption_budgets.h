#pragma once

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "cache/nodes/catalog.h"
#include "cache/nodes/node_info.h"

namespace berth::scheduler {

// Orders pods for reprieve: the higher priority first, and then the earlier start.
inline bool more_important(const api::PodPtr& left, const api::PodPtr& right) {
  return std::tie(right->priority, left->started, left->meta.key) <
         std::tie(left->priority, right->started, right->meta.key);
}

// The disruptions that each budget still allows, as victims spend them.
class DisruptionBudgets {
 public:
  explicit DisruptionBudgets(const cache::Catalog& catalog) : catalog_(catalog) {}

  // Counts the pod's eviction, and returns whether that breaks a budget.
  bool spend(const api::Pod& pod) {
    bool violates = false;
    for (const auto& [name, budget] : catalog_.all<api::PodDisruptionBudget>(pod.meta.key.ns)) {
      if (guards(*budget, pod) && ++spent_[budget.get()] > budget->allowed) violates = true;
    }
    return violates;
  }

  // The same for a Workload's pods. Placeholders and pods that are terminating spend nothing.
  bool spend_all(std::span<const cache::PodPlacement> pods) {
    bool violates = false;
    for (const auto& [pod, node] : pods) violates |= !pod->is_template() && !pod->meta.deleted && spend(*pod);
    return violates;
  }

 private:
  static bool guards(const api::PodDisruptionBudget& budget, const api::Pod& pod) {
    return !pod.meta.labels.empty() && budget.selector && !budget.selector->requirements.empty() &&
           budget.selector->matches(pod.meta.labels) &&
           std::ranges::find(budget.disrupted, pod.meta.key.name) == budget.disrupted.end();
  }

  const cache::Catalog& catalog_;
  std::unordered_map<const api::PodDisruptionBudget*, std::int32_t> spent_;
};

}  // namespace berth::scheduler
