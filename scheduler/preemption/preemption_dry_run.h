#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "scheduler/preemption/room_count.h"
#include "scheduler/preemption/victims.h"

namespace berth::scheduler {

// The cluster as it will be once the leaving pods are gone, the preemptors have started and the request is charged.
// Changes the live state, and restores it when destroyed.
class PreemptionDryRun {
 public:
  PreemptionDryRun(const AdmissionContext& context, const cache::Usage& request,
                   std::span<const cache::PodSetShape> pod_sets);

  // The victim must hold quota or be nominated, and not be leaving already.
  void evict(const cache::WorkloadInfo& victim);
  void reprieve(const cache::WorkloadInfo& victim);
  // Makes `evict` take only that much of a Workload, or all of it again. The Workload must not be evicted meanwhile.
  void set_shrink(const cache::WorkloadInfo& victim, std::optional<Shrink> shrink) {
    shrinks_[&victim] = std::move(shrink);
    planned_nodes_.clear();
  }
  // The evicted pods whose room the last plan needs.
  std::vector<api::PodPtr> pods_in_the_way() const;
  // Takes off every unqueued pod that the preemptor may evict. Returns whether there was any.
  bool remove_preemptible_pods();
  // Call once there is room: reprieves what unqueued pods it can, and returns the rest. Empty if no plan is found.
  std::optional<std::vector<cache::PodPlacement>> spare_pods();

  bool has_quota(bool may_borrow) const;
  // Quick. False if some large pod set could not fit even if only sums counted.
  bool may_have_room();
  // Slow: plans the pods, unless the last plan still stands.
  bool has_room();
  // The plan of the last `has_room` that succeeded.
  cache::Plan take_plan() { return std::move(plan_); }
  // The error of the last `has_room` that failed.
  const FitError& no_room() const { return no_room_; }
  // The events that could give room, over every `has_room` that failed.
  cache::ClusterEvents wanted_changes() const { return wanted_changes_; }
  // The latest FitError::rival of any `has_room` that failed, or null.
  const api::PodPtr& rival() const { return rival_; }
  int borrow_level() const;
  // How many evictions and plans it has tried.
  std::size_t effort() const { return effort_; }
  // When the first of the leaving pods becomes overdue.
  std::optional<Time> next_overdue() const { return removal_.next_overdue(); }

  // The preemptor's ClusterQueue.
  const cache::QuotaNode& home() const { return home_; }
  // The requested resources that limit how many of the pods some node takes.
  std::vector<Name> short_on_nodes() const;
  std::span<const cache::PodSetShape> pod_sets() const { return pod_sets_; }
  // Where the Workload has pods, or is to have them.
  std::vector<NodeId> nodes_of(const cache::WorkloadInfo& victim);

 private:
  bool bears_on_the_plan(const cache::WorkloadInfo& victim);
  void note_change(const cache::WorkloadInfo& victim);
  void keep_plan(cache::Plan plan);

  const AdmissionContext& context_;
  const cache::Usage& request_;
  // Empty to go by quota alone.
  std::span<const cache::PodSetShape> pod_sets_;
  const cache::QuotaNode& home_;
  RemovalTrial removal_;
  cache::QuotaTrial charged_;
  std::vector<cache::PodPlacement> pod_victims_;
  std::unordered_map<const cache::WorkloadInfo*, std::optional<Shrink>> shrinks_;
  cache::Plan plan_;
  // Empty unless `plan_` may be reused. It stands while no Workload that bears on it differs from when it was made,
  // nor the pods that its affinity and spread select.
  std::unordered_set<NodeId> planned_nodes_;
  std::unordered_set<const cache::WorkloadInfo*> changed_since_;
  cache::SelectedPods selected_;
  // For each large pod set that needs room, how many pods it has. Empty until a plan has failed.
  std::vector<std::pair<RoomCount, std::int32_t>> counts_;
  FitError no_room_;
  cache::ClusterEvents wanted_changes_;
  api::PodPtr rival_;
  std::size_t effort_ = 0;
};

}  // namespace berth::scheduler
