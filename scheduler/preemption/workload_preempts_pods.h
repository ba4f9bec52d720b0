#pragma once

// Making room for a Workload by evicting pods that belong to no Workload.

#include <optional>
#include <span>
#include <vector>

#include "cache/nodes/scheduler_cache.h"
#include "config/configuration.h"
#include "scheduler/framework/decisions.h"

namespace berth::scheduler {

// The unqueued pods, on nodes that the pod sets could use, whose priority is below that of every set. Those that are
// leaving already are left out.
std::vector<cache::Footing> displaceable_pods(const cache::NodeState& state,
                                              std::span<const cache::PodSetShape> pod_sets);

struct Displacement {
  cache::Plan plan;
  std::vector<cache::Footing> victims;
};

// A plan for pod sets that do not fit as things stand, and the pods that must go for it. It uses what is free, then the
// room of the lowest priorities, and keeps disruption budgets where it can. Empty if not all would fit. Changes
// nothing.
std::optional<Displacement> plan_displacing(cache::NodeState& state, std::span<const cache::PodSetShape> pod_sets,
                                            const config::Scheduler& config);

// Counts the victims as leaving, and adds their evictions. `causes` are the Workloads that led to those.
void displace(cache::NodeState& state, std::span<const cache::Footing> victims, const api::ObjectRef& workload,
              std::span<const Name> causes, std::vector<PodEviction>& evictions);

}  // namespace berth::scheduler
