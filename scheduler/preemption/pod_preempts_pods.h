#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/framework/filters.h"

namespace berth::scheduler {

// The preemption predicate. Takes `victims` off the node in order, and returns the first index from `start` on at which
// the pod passes every filter: victims 0 to that index must go. Empty if there is no such index. A victim that is not
// on the node keeps its position and frees nothing. The victims stay off until `trial` ends.
std::optional<std::size_t> first_fit_among(const Filters& filters, const NodeInfo& node,
                                           std::span<const api::PodPtr> victims, std::size_t start,
                                           cache::Trial& trial);

struct NodeVictims {
  const NodeInfo* node = nullptr;
  // The most important first.
  std::vector<api::PodPtr> victims;
};

using MayEvictWorkload = std::function<bool(const api::ObjectKey& workload)>;

// For a pod that fits nowhere: the node where it costs the fewest and least important victims of lower priority,
// keeping disruption budgets where possible. Changes nothing. A placed gang's pods and placeholders are victims only if
// `may_evict` allows it, and then their whole Workload is evicted.
std::optional<NodeVictims> choose_victims(const Filters& filters, const MayEvictWorkload& may_evict = {});

// Whether victims of an earlier preemption are still leaving the pod's nominated node.
bool awaits_victims(const Filters& filters);

}  // namespace berth::scheduler
