#pragma once

// Where Workloads stand, for both reports.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "inspect/cluster_snapshot.h"

namespace berth::inspect {

// An object as its user knows it.
struct ObjectName {
  // `job/train`, as kubectl and `explain` take it.
  std::string spelled() const;

  std::string kind;
  api::ObjectKey key;

  bool operator==(const ObjectName&) const = default;
};

// The Workload's job, or else the Workload itself.
ObjectName object_name_of(const api::Workload& workload);

// Unfinished and without quota, and not for having reached its time limit.
bool is_waiting(const api::Workload& workload);
inline bool is_out_of_time(const api::Workload& workload) {
  return !workload.active && !workload.status.is_finished() && workload.status.has_run_out_of_time();
}
// When the Workload was last evicted, or else created.
Time waiting_since(const api::Workload& workload);
// The ClusterQueue that the Workload has quota in, or that its LocalQueue leads to. Empty if that is not known.
Name cluster_queue_of(const api::Workload& workload, const cache::QueueCatalog& catalog);

// Each ClusterQueue's pending Workloads, from the head on.
using PendingByQueue = std::map<Name, std::vector<cache::Ptr<api::Workload>>>;
PendingByQueue pending_by_queue(std::span<const cache::Ptr<api::Workload>> workloads, const cache::QueueState& queues);

// Why a Workload waits, and the `reason` that its condition has or would have.
struct Standing {
  Name reason;
  cache::PendingReason why;
};

// What the daemon has written on a waiting Workload.
Standing stored_standing(const api::Workload& workload);
// What a DryRun has found, or else the `stored_standing`.
Standing standing_of(const cache::WorkloadInfo& entry, const cache::QueueState& queues);

// Such as `StrictFIFO with backfill`.
std::string describe_order(const api::ClusterQueue& queue, const cache::QueueRules& rules);

}  // namespace berth::inspect
