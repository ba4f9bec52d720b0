#pragma once

// Where Workloads stand, for both reports.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "inspect/cluster_snapshot.h"

namespace berth::inspect {

// An object as its user knows it. Empty for one that the viewer may not see.
struct ObjectName {
  // `job/train`, as kubectl and `explain` take it.
  std::string spelled() const;

  bool is_hidden() const { return kind.empty(); }

  std::string kind;
  api::ObjectKey key;

  bool operator==(const ObjectName&) const = default;
};

// The Workload's job, or else the Workload itself.
ObjectName object_name_of(const api::Workload& workload);

// The user has asked for something that there is not. The message is for that user.
class BadQuestion : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Whether one of the user's words, if there are any, stands for the resource: `gpu` does for `nvidia.com/gpu`.
bool is_chosen_resource(const Name& resource, std::span<const std::string> words);

// Whoever a report is for. Every name of a namespaced object in it has passed through here.
struct Viewer {
  bool may_see(const Name& ns) const { return only.empty() || only == ns; }
  ObjectName read(const ObjectName& name) const { return may_see(name.key.ns) ? name : ObjectName(); }
  // For the reason of something that the viewer may see.
  cache::PendingReason read(const cache::PendingReason& why) const {
    return only.empty() ? why.with_foreign_names() : why;
  }

  // The one namespace whose names may be shown. Empty for all.
  Name only;
};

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
// An empty `only` stands for every ClusterQueue.
PendingByQueue pending_by_queue(const cache::QueueState& queues, const Name& only = {});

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
