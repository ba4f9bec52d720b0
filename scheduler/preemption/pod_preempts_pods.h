#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/framework/filters.h"

namespace berth::scheduler {

// The preemption predicate. Takes `victims` off the node in their order, and returns the first index from `start` on at
// which the pod passes every filter, so that victims 0 to that one must go. Empty if there is none.
// A victim that is not on the node keeps its position and frees nothing. Those taken off stay off until `trial` ends.
std::optional<std::size_t> first_fit_among(const Filters& filters, const NodeInfo& node,
                                           std::span<const api::PodPtr> victims, std::size_t start,
                                           cache::Trial& trial);

struct NodeVictims {
  const NodeInfo* node = nullptr;
  // The most important first.
  std::vector<api::PodPtr> victims;
};

using MayEvictWorkload = std::function<bool(const api::ObjectKey& workload)>;

// The node where the pod costs the fewest and least important victims, for a pod that fits nowhere. Victims have a
// lower priority, and disruption budgets are kept where possible. Changes nothing.
// Pods and places that room is held for are victims only if `may_evict` allows their Workload to go, which it does
// whole.
std::optional<NodeVictims> choose_victims(const Filters& filters, const MayEvictWorkload& may_evict = {});

// Whether victims of an earlier preemption are still leaving the pod's nominated node.
bool awaits_victims(const Filters& filters);

}  // namespace berth::scheduler
