#pragma once

#include <expected>
#include <span>
#include <string>

#include "cache/nodes/scheduler_cache.h"
#include "config/configuration.h"

namespace berth::scheduler {

struct NoRoom {
  // For the user: the pod set, how many of its pods fit, and what rejects the next one on how many nodes.
  // While only amounts and counts change, api::same_cause holds between two of these.
  std::string message;
  // Nothing else can make the pods fit.
  cache::Changes wake_on;
};

// Finds a node for every pod of every pod set at once, through all the filters. Leaves `state` as it found it.
std::expected<cache::Plan, NoRoom> plan_pods(cache::NodeState& state, std::span<const cache::PodSetShape> pod_sets,
                                             const config::Scheduler& config);

// The same, for as many of the pods as fit.
cache::Plan plan_what_fits(cache::NodeState& state, std::span<const cache::PodSetShape> pod_sets,
                           const config::Scheduler& config);

}  // namespace berth::scheduler
