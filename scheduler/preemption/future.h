#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "scheduler/preemption/victims.h"

namespace berth::scheduler::preemption {

// The cluster as it will be: what is leaving has left, what is claimed is taken, and the request is charged.
// It stands on the live state, which it restores when it ends.
class Future {
 public:
  Future(const Applicant& applicant, const cache::Usage& request, const RoomNeed* room);
  Future(const Future&) = delete;
  Future& operator=(const Future&) = delete;
  ~Future();

  // For a tenant that is not leaving.
  void evict(const cache::WorkloadEntry& victim);
  void reprieve(const cache::WorkloadEntry& victim);

  bool has_quota(bool may_borrow) const;
  // Costs a plan.
  bool has_room();
  // From the last time that there was room.
  cache::Plan take_plan() { return std::move(plan_); }
  // What could give room where there was none.
  cache::Changes wanted_changes() const { return wanted_changes_; }
  int borrow_level() const;

  // The applicant's ClusterQueue.
  const cache::QuotaNode& home() const { return home_; }
  // Of the requested resources, those of which some node has too little for more of the pods.
  std::vector<api::Name> short_on_nodes() const;
  // One of the nodes that the Workload is on.
  std::optional<cache::NodeId> node_of(const cache::WorkloadEntry& tenant) const;

 private:
  struct Footing {
    api::PodPtr pod;
    cache::NodeId node;
  };

  void clear_nodes();
  bool is_leaving(const api::Pod& pod) const;
  std::span<const Footing> footings_of(const cache::WorkloadEntry& tenant) const;

  const Applicant& applicant_;
  const cache::Usage& request_;
  const RoomNeed* room_;
  const cache::QuotaNode& home_;
  cache::QuotaTrial quota_;
  std::optional<cache::Trial> pods_;
  // The pods and held places that stay, by Workload.
  std::unordered_map<api::ObjectKey, std::vector<Footing>> footings_;
  std::vector<const cache::Claim*> withdrawn_;
  cache::Plan plan_;
  cache::Changes wanted_changes_;
};

// These two change what the filters see, and wake nobody.
void seat_nominees(const cache::Claim& claim, cache::Cluster& cluster);
void unseat_nominees(const cache::Claim& claim, cache::Cluster& cluster);

}  // namespace berth::scheduler::preemption
