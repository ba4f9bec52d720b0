#pragma once

// Making room for a Workload by evicting pods that belong to no Workload.

#include <optional>
#include <span>
#include <vector>

#include "cache/nodes/scheduler_cache.h"
#include "config/configuration.h"
#include "scheduler/framework/decisions.h"
#include "scheduler/framework/equivalence_cache.h"

namespace berth::scheduler {

// The unqueued pods, on nodes that the pod sets could use, whose priority is below that of every set. Those that are
// leaving already are left out.
std::vector<cache::PodPlacement> preemptible_pods(const cache::NodeState& state,
                                                  std::span<const cache::PodSetShape> pod_sets);

// Takes off their nodes the leaving pods whose room is not held for a replacement.
void remove_what_will_free(cache::NodeState& state, cache::Trial& trial);

struct PlanWithPodVictims {
  cache::Plan plan;
  std::vector<cache::PodPlacement> victims;
};

// A plan for pod sets that do not fit now, and the pods that must go for it. Uses the free room first, then that of the
// lowest priorities, and keeps disruption budgets where it can. Empty if not all pods would fit. Changes nothing.
std::optional<PlanWithPodVictims> plan_preempting_pods(const Handle& handle,
                                                       std::span<const cache::PodSetShape> pod_sets);

// Counts the victims as leaving, and adds their evictions. `chain` has the Workloads that led to the evictions.
void preempt_pods(cache::NodeState& state, std::span<const cache::PodPlacement> victims,
                  const api::ObjectRef& preemptor, std::span<const Name> chain, std::vector<PodEviction>& evictions);

}  // namespace berth::scheduler
