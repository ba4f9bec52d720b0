#pragma once

// The figures behind a verdict on a Workload, for every flavor, where the flavor search stops at the first that
// decides.

#include <cstdint>
#include <string>
#include <vector>

#include "cache/context.h"
#include "config/configuration.h"
#include "inspect/rejections.h"
#include "scheduler/framework/equivalence_cache.h"

namespace berth::inspect {

struct QuotaSum {
  Name resource;
  api::Total needed = 0;
  api::Total nominal = 0;
  api::Total used = 0;
  // What it could have now, by borrowing too, and what if nobody else had any.
  api::Total available = 0;
  api::Total ceiling = 0;
  // What would be available too, were it not kept for preemptors.
  api::Total kept = 0;
};

// What it would take for every pod set that the flavor suits to be given it.
struct FlavorFitReport {
  // Empty for the resources that the ClusterQueue does not cover.
  Name flavor;
  std::vector<QuotaSum> sums;
  // Why it does not suit the others.
  std::vector<std::string> mismatches;
};

// `quota` is that of `queues`, or one that knows of more usage.
std::vector<FlavorFitReport> flavor_fit_reports(const api::Workload& workload, const api::ClusterQueue& queue,
                                                const cache::QueueState& queues, const cache::QuotaTree& quota);

// One pod set on the nodes of one flavor, without the Workload's other pod sets.
struct NodeFitReport {
  Name pod_set;
  // Empty if it needs none.
  Name flavor;
  std::int32_t pods = 0;
  std::int32_t fitting = 0;
  Rejections rejections;
};

// None for what is admitted on quota alone. Leaves `nodes` as it found it.
std::vector<NodeFitReport> node_fit_reports(const api::Workload& workload, const api::ClusterQueue& queue,
                                            const cache::QueueState& queues, const scheduler::Handle& handle);

}  // namespace berth::inspect
