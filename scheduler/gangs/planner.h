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
  // The only events that can make the pods fit.
  cache::ClusterEvents retry_on;
  // If not empty, a change to a single node helps only if it satisfies one of these hints.
  std::vector<cache::CapacityHint> capacity_hints;
  // Removing pods could not help.
  bool unresolvable = false;
  // A waiting pod of higher priority that would take the room, or null.
  api::PodPtr rival;
};

// Finds a node for every pod of every pod set at once, through all the filters, and leaves the cluster as it was. Tries
// the `favoured` nodes first, and plans again without them if that fails. Uses a suspect node only if it must.
std::expected<cache::Plan, FitError> plan_pods(const Handle& handle, std::span<const cache::PodSetShape> pod_sets,
                                               const cache::Plan& favoured = {}, Wording wording = Wording::Full);

// Like `plan_pods`, but if the present nodes will not do, the autoscaled pod sets are left without any. So
// are those whose nodes have yet to be ordered.
std::expected<cache::Plan, FitError> plan_for_admission(const Handle& handle,
                                                        std::span<const cache::PodSetShape> pod_sets, Wording wording);

// Like `plan_pods`, for as many of the pods as fit.
cache::Plan plan_what_fits(const Handle& handle, std::span<const cache::PodSetShape> pod_sets);

}  // namespace berth::scheduler
