#pragma once

// The figures behind a verdict on a Workload, for every flavor, where the flavor search stops at the first that
// decides.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cache/context.h"
#include "cache/nodes/scheduler_cache.h"
#include "config/configuration.h"
#include "scheduler/framework/equivalence_cache.h"

namespace berth::inspect {

// What the filters make of one pod on every node, as figures. A Diagnosis has the same as a sentence.
struct Rejections {
  struct ResourceShortage {
    Name resource;
    api::Amount needed = 0;
    api::Total most_free = 0;
    // False for nodes that would be short of it even if they were empty.
    bool in_use = true;
    // Set if `resource` is a DeviceClass.
    Name request{};
  };

  // A node counts for the first filter that rejects it, and there for each resource that it is short of.
  struct Reason {
    std::string reason;
    std::optional<ResourceShortage> shortage;
    std::vector<Name> nodes;
  };

  // Why no node was tried. Empty if they were.
  std::string refusal;
  std::vector<Name> passing;
  // The most nodes first.
  std::vector<Reason> rows;
};

// Nodes are listed by name. Leaves `state` as it found it.
Rejections rejections_of(cache::NodeState& state, const api::PodPtr& given, const scheduler::ReservedNodes& reserved);

struct QuotaSum {
  Name resource;
  api::Total needed = 0;
  api::Total nominal = 0;
  api::Total used = 0;
  // What the Workload could have now, with borrowing, and what it could have if no quota were in use.
  api::Total available = 0;
  api::Total ceiling = 0;
  // The quota that would be available too, were it not kept for other Workloads.
  api::Total kept = 0;
};

// What it would take for every pod set that the flavor suits to be given it.
struct FlavorFitReport {
  // Empty for the resources that the ClusterQueue does not cover.
  Name flavor;
  std::vector<QuotaSum> sums;
  // Why the flavor does not suit the other pod sets.
  std::vector<std::string> mismatches;
};

// `quota` is that of `queues`, or one that knows of more usage.
std::vector<FlavorFitReport> flavor_fit_reports(const api::Workload& workload, const api::ClusterQueue& queue,
                                                const cache::QueueState& queues, const cache::QuotaTree& quota);

// Makes the figures agree with the Workload's reason, which knows of the holds that bind it. A flavor is left out if a
// stored reason contradicts it, since one of the two is out of date.
void agree_with(const cache::PendingReason& why, std::vector<FlavorFitReport>& reports);

// One pod set on the nodes of one flavor, without the Workload's other pod sets.
struct NodeFitReport {
  Name pod_set;
  // Empty if the pod set needs no flavor.
  Name flavor;
  std::int32_t pods = 0;
  std::int32_t fitting = 0;
  Rejections rejections;
};

// None for what is admitted on quota alone. Leaves `nodes` as it found it.
std::vector<NodeFitReport> node_fit_reports(const api::Workload& workload, const api::ClusterQueue& queue,
                                            const cache::QueueState& queues, const scheduler::Handle& handle);

}  // namespace berth::inspect
