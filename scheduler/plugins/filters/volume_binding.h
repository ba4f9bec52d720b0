#pragma once

#include <optional>
#include <vector>

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// A bound claim's volume must reach the node. A claim that waits for its pod needs a volume there, found or made.
class VolumeBindingFilter {
 public:
  static constexpr FilterReason out_of_reach{"node(s) didn't match PersistentVolume's node affinity",
                                             FilterReason::Preemption::CannotHelp, ClusterEvent::Storage};
  static constexpr FilterReason no_volume{"node(s) didn't find available persistent volumes to bind",
                                          FilterReason::Preemption::CannotHelp, ClusterEvent::Storage};

  static constexpr FilterReason volumes_held{"node(s) have no persistent volume left that other pods do not count on",
                                             FilterReason::Preemption::CannotHelp,
                                             ClusterEvent::Storage | ClusterEvent::RoomFreed};

  explicit VolumeBindingFilter(const CycleState& cycle);

  FilterStatus check(const NodeInfo& node) const;
  // One for each claim that waits. Empty if one of them can have no volume on this node.
  std::optional<std::vector<cache::VolumeChoice>> choose(const NodeInfo& node) const;
  // Whether the first such pod picks a volume for them all, which the others must then reach.
  bool shares_a_volume_to_be() const;

 private:
  struct Waiting {
    bool can_provision(const NodeInfo& where) const;
    // The one that it would get there, or null.
    const api::PersistentVolume* first_reaching(const NodeInfo& where) const;

    const PodClaim* wanted = nullptr;
    // The name by which other pods may use the claim too. Empty for an ephemeral volume.
    Name shared_as;
    // Smallest first.
    std::vector<const api::PersistentVolume*> volumes;
    // Whether `volumes` is the one that is the claim's already.
    bool reserved = false;
    // Where it is being provisioned already.
    Name node;
    // Absent if the driver does not publish its capacity.
    std::optional<std::vector<const api::CsiStorageCapacity*>> capacities;
  };

  static Waiting survey(const PodClaim& wanted, const cache::Catalog& catalog);
  // These two count the volumes that held places will take.
  bool reaches_the_shared_volume(const Waiting& each, const NodeInfo& node) const;
  bool has_a_volume_left(const Waiting& each, const NodeInfo& node) const;

  const CycleState& cycle_;
  std::span<const PodClaim> claims_;
  // Smallest first.
  std::vector<Waiting> scheduling_queue_;
};

}  // namespace berth::scheduler
