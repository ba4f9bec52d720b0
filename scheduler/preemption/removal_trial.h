#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "cache/context.h"
#include "cache/nodes/scheduler_cache.h"
#include "scheduler/framework/admission_context.h"

namespace berth::scheduler {

// The pods that are on their way out, and those that should have gone by now.
struct LeavingPods {
  // A pod may outstay its grace period, or its Workload's eviction, by `scheduler.replanTimeout`.
  explicit LeavingPods(const SchedulingContext& context);

  std::vector<cache::PodPlacement> leaving;
  std::vector<cache::PodPlacement> overdue;
  // When the first of the `leaving` will be overdue.
  std::optional<Time> next_overdue;
};

// The outlook and the nodes as they will be once what is leaving has left, and then without whomever it is told to
// take out. It stands on the live state, which it restores when it ends.
class RemovalTrial {
 public:
  // Unless `on_nodes`, only quota changes. Overdue pods are taken to stay.
  RemovalTrial(const SchedulingContext& context, bool on_nodes);
  RemovalTrial(const RemovalTrial&) = delete;
  RemovalTrial& operator=(const RemovalTrial&) = delete;
  ~RemovalTrial();

  // For a tenant that is not leaving.
  void evict(const cache::WorkloadInfo& holder);
  void reprieve(const cache::WorkloadInfo& holder);
  // For single pods, which free no quota.
  void take_off(std::span<const cache::PodPlacement> pods);
  void put_back(std::span<const cache::PodPlacement> pods);

  std::span<const cache::PodPlacement> leaving() const { return leaving_; }
  // The pods and places of what is leaving and of the evicted.
  std::vector<cache::PodPlacement> absent() const;
  // Those that it had before any eviction.
  std::span<const cache::PodPlacement> placements_of(const cache::WorkloadInfo& holder);
  std::optional<Time> next_overdue() const { return next_overdue_; }
  // How many pods it has moved.
  std::size_t effort() const { return pods_ ? pods_->steps() : 0; }

 private:
  struct Removed {
    std::vector<cache::PodPlacement> placements;
    bool evicted = false;
    // A preemptor's nominees, while it is evicted.
    std::vector<cache::PodPlacement> withdrawn;
  };

  Removed& record_of(const cache::WorkloadInfo& entry);
  void keep_charged(const cache::QueueState& queues, std::span<const cache::PodPlacement> overdue);

  const SchedulingContext& context_;
  cache::QuotaTrial quota_;
  // Empty if only quota changes.
  std::optional<cache::Trial> pods_;
  std::vector<cache::PodPlacement> leaving_;
  std::optional<Time> next_overdue_;
  std::unordered_map<const cache::WorkloadInfo*, Removed> records_;
};

}  // namespace berth::scheduler
