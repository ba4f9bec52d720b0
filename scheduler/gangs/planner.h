#pragma once

#include <expected>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cache/nodes/scheduler_cache.h"
#include "config/configuration.h"
#include "scheduler/plugins/diagnosis.h"

namespace berth::scheduler {

struct FitError {
  // For the user: the pod set, how many of its pods fit, and what rejects the next one on how many nodes.
  // While only amounts and counts change, api::same_cause holds between two of these.
  std::string message;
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
std::expected<cache::Plan, FitError> plan_pods(cache::NodeState& state, std::span<const cache::PodSetShape> pod_sets,
                                               const config::Scheduler& config, const cache::Plan& favoured = {},
                                               Wording wording = Wording::Full);

// The same, for as many of the pods as fit.
cache::Plan plan_what_fits(cache::NodeState& state, std::span<const cache::PodSetShape> pod_sets,
                           const config::Scheduler& config);

// A made-up pod, which keeps a planned place for its Workload as a nominee. No real pod has such a name.
struct StandIn {
  std::shared_ptr<api::Pod> pod;
  cache::NodeId node = 0;
};

// One for each pod of a plan for these pod sets.
std::vector<StandIn> stand_ins(const cache::NodeState& state, std::span<const cache::PodSetShape> pod_sets,
                               const cache::Plan& plan);

}  // namespace berth::scheduler
