#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "cache/context.h"
#include "cache/nodes/scheduler_cache.h"
#include "scheduler/framework/admission_context.h"
#include "scheduler/preemption/surplus.h"

namespace berth::scheduler {

// The pods that are leaving, and the overdue ones, which should have gone by now.
struct LeavingPods {
  // A pod is overdue `scheduler.replanTimeout` after its grace period has ended, or its Workload was evicted.
  explicit LeavingPods(const SchedulingContext& context);

  std::vector<cache::PodPlacement> leaving;
  std::vector<cache::PodPlacement> overdue;
  // When the first of the `leaving` will be overdue.
  std::optional<Time> next_overdue;
};

// The projected quota and the nodes as they will be once the leaving pods are gone, and then without the Workloads and
// pods that the caller removes. Changes the live state, and restores it when destroyed.
class RemovalTrial {
 public:
  // Unless `on_nodes`, only quota changes. Overdue pods are taken to stay.
  RemovalTrial(const SchedulingContext& context, bool on_nodes);
  RemovalTrial(const RemovalTrial&) = delete;
  RemovalTrial& operator=(const RemovalTrial&) = delete;
  ~RemovalTrial();

  // The Workload must hold quota or be nominated, and not be leaving already.
  void evict(const cache::WorkloadInfo& victim);
  void reprieve(const cache::WorkloadInfo& victim);
  // For a Workload that gives up only some of its pods.
  void shrink(const cache::WorkloadInfo& victim, const Shrink& shrink);
  void reprieve(const cache::WorkloadInfo& victim, const Shrink& shrink);
  // For single pods, which free no quota.
  void take_off(std::span<const cache::PodPlacement> pods);
  void put_back(std::span<const cache::PodPlacement> pods);

  std::span<const cache::PodPlacement> leaving() const { return leaving_; }
  // The leaving pods, and the pods and placeholders of the evicted Workloads.
  std::vector<cache::PodPlacement> absent() const;
  // The Workload's pods and placeholders as they were before `evict`.
  std::span<const cache::PodPlacement> placements_of(const cache::WorkloadInfo& victim);
  std::optional<Time> next_overdue() const { return next_overdue_; }
  // How many pods the trial has removed or put back.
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
