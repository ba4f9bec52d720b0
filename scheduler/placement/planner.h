#pragma once

#include <expected>
#include <span>
#include <string>

#include "cache/nodes/scheduler_cache.h"
#include "config/configuration.h"

namespace berth::scheduler {

struct NoRoom {
  // For the user: the pod set, how many of its pods fit, and what rejects the next one on how many nodes.
  std::string message;
  // The same without amounts and counts.
  std::string cause;
  // Nothing else can make the pods fit.
  cache::Changes wake_on;
};

// Finds a node for every pod of every pod set at once, through all the filters. Leaves `state` as it found it.
std::expected<cache::Plan, NoRoom> plan_pods(cache::NodeState& state, std::span<const cache::PodSetShape> pod_sets,
                                             const config::Scheduler& config);

}  // namespace berth::scheduler
