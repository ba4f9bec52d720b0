#pragma once

#include <expected>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cache/nodes/scheduler_cache.h"
#include "config/configuration.h"
#include "scheduler/framework/equivalence_cache.h"
#include "scheduler/plugins/diagnosis.h"

namespace berth::scheduler {

struct FitError {
  // The pod set, how many of its pods fit, and what rejects the next one on how many nodes.
  cache::Cause cause;
  // Nothing else can make the pods fit.
  cache::ClusterEvents retry_on;
  // If there are any, a change to one node helps only by granting one.
  std::vector<cache::CapacityHint> capacity_hints;
  // No pod's going could help.
  bool unresolvable = false;
  // A waiting pod but for which there would be room.
  api::PodPtr rival;
};

// Finds a node for every pod of every pod set at once, through all the filters. Leaves `state` as it found it.
// It tries the `favoured` places first, and forgets them if that fails.
std::expected<cache::Plan, FitError> plan_pods(const Handle& handle, std::span<const cache::PodSetShape> pod_sets,
                                               const cache::Plan& favoured = {}, Wording wording = Wording::Full);

// The same, for as many of the pods as fit.
cache::Plan plan_what_fits(const Handle& handle, std::span<const cache::PodSetShape> pod_sets);

}  // namespace berth::scheduler
