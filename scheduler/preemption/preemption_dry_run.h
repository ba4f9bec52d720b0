#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "scheduler/preemption/victims.h"

namespace berth::scheduler {

// The cluster as it will be: what is leaving has left, what is claimed is taken, and the request is charged.
// It stands on the live state, which it restores when it ends.
class PreemptionDryRun {
 public:
  PreemptionDryRun(const AdmissionContext& context, const cache::Usage& request,
                   std::span<const cache::PodSetShape> pod_sets);

  // For a tenant that is not leaving.
  void evict(const cache::WorkloadInfo& victim) { removal_.evict(victim); }
  void reprieve(const cache::WorkloadInfo& victim) { removal_.reprieve(victim); }
  // Takes off every unqueued pod that the applicant may displace. False if there is none.
  bool remove_preemptible_pods();
  // For when there is room: puts back those that it can, and returns the others. Empty if that loses the room.
  std::optional<std::vector<cache::PodPlacement>> spare_pods();

  bool has_quota(bool may_borrow) const;
  // Costs a plan.
  bool has_room();
  // From the last time that there was room.
  cache::Plan take_plan() { return std::move(plan_); }
  // From the last time that there was none.
  const FitError& no_room() const { return no_room_; }
  // What could give room, in any of the states in which there was none.
  cache::ClusterEvents wanted_changes() const { return wanted_changes_; }
  // The same, of the waiting pods that would have taken the room. Null if there was none.
  const api::PodPtr& rival() const { return rival_; }
  int borrow_level() const;
  // When the first of the pods that it counts on to leave will be given up.
  std::optional<Time> next_overdue() const { return removal_.next_overdue(); }

  // The applicant's ClusterQueue.
  const cache::QuotaNode& home() const { return home_; }
  // Of the requested resources, those of which some node has too little for more of the pods.
  std::vector<Name> short_on_nodes() const;
  // One of the places that the Workload is in: a domain, if the applicant requires one, or else a node.
  std::optional<std::uint32_t> site_of(const cache::WorkloadInfo& holder);

 private:
  const AdmissionContext& context_;
  const cache::Usage& request_;
  // None to go by quota alone.
  std::span<const cache::PodSetShape> pod_sets_;
  const cache::QuotaNode& home_;
  RemovalTrial removal_;
  cache::QuotaTrial charged_;
  std::vector<cache::PodPlacement> pod_victims_;
  cache::Plan plan_;
  FitError no_room_;
  cache::ClusterEvents wanted_changes_;
  api::PodPtr rival_;
};

}  // namespace berth::scheduler
