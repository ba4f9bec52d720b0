#pragma once

#include <optional>
#include <vector>

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// A bound claim's volume must reach the node. An unbound claim needs a volume there, existing or to be provisioned.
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
  // Whether the first pod of this shape picks the volume of a shared claim, which the other pods must then reach.
  bool starts_a_group() const;
  bool reserves() const { return !unbound_.empty(); }
  bool reserve(const NodeInfo& node, cache::ClaimChoices& choices) const;

 private:
  struct UnboundClaim {
    bool can_provision(const NodeInfo& where) const;
    // The volume that the claim would get on that node, or null.
    const api::PersistentVolume* first_reaching(const NodeInfo& where) const;

    const PodClaim* wanted = nullptr;
    // The name by which other pods may use the claim too. Empty for an ephemeral volume.
    Name shared_as;
    // The volumes that could serve the claim, smallest first.
    std::vector<const api::PersistentVolume*> volumes;
    // Whether `volumes` is just the volume that is already reserved for the claim.
    bool reserved = false;
    // The node for which a volume is being provisioned already, or empty.
    Name node;
    // Absent if the driver does not publish its capacity.
    std::optional<std::vector<const api::CsiStorageCapacity*>> capacities;
  };

  static UnboundClaim examine(const PodClaim& wanted, const cache::Catalog& catalog);
  // A choice for each unbound claim, or nothing if one of them can have no volume on this node.
  std::optional<std::vector<cache::VolumeChoice>> choose(const NodeInfo& node) const;
  // Both checks allow for the volumes that the pods of placeholders will take.
  bool reaches_the_shared_volume(const UnboundClaim& each, const NodeInfo& node) const;
  bool has_a_volume_left(const UnboundClaim& each, const NodeInfo& node) const;

  const CycleState& cycle_;
  std::span<const PodClaim> claims_;
  // The smallest request first.
  std::vector<UnboundClaim> unbound_;
};

}  // namespace berth::scheduler
