#pragma once

#include <algorithm>
#include <array>

#include "scheduler/plugins/diagnosis.h"

namespace berth::scheduler {

// Finds devices for the pod's claims, where that depends on the one node. Otherwise it checks only that the node has
// enough devices of each kind, and leaves the rest to the ResourceClaimFilter.
class DeviceFilter {
 public:
  static constexpr FilterReason insufficient{"cannot allocate all claims, for request",
                                             FilterReason::Preemption::MayHelp, ClusterEvent::RoomFreed};
  // The node would have too few even if none were in use. Users are told `insufficient`.
  static constexpr FilterReason too_few{insufficient.text};
  static constexpr FilterReason unmet{"cannot allocate all claims together, within their constraints and counters",
                                      FilterReason::Preemption::MayHelp, ClusterEvent::RoomFreed};
  static constexpr FilterReason gave_up{"node(s) had too many combinations of devices to search them all",
                                        FilterReason::Preemption::MayHelp, ClusterEvent::RoomFreed};
  static constexpr FilterReason tainted{"node(s) had devices with taints that are not tolerated by request"};
  static constexpr FilterReason selector_failed{"node(s) had a device on which a selector fails:"};
  static constexpr FilterReason incomplete_pool{"node(s) had an incomplete pool of devices from driver"};
  static constexpr FilterReason invalid_pool{"node(s) had an invalid pool of devices from driver"};

  // Whether `explain` has more to say of the rejection than its text.
  static bool has_details(FilterStatus rejection) {
    return std::ranges::count(
               std::array{&insufficient, &too_few, &tainted, &selector_failed, &incomplete_pool, &invalid_pool},
               rejection) > 0;
  }

  explicit DeviceFilter(const CycleState& cycle) : fit_(cycle.devices) {}

  FilterStatus check(const NodeInfo& node) const { return fit_.allocates() ? check_devices(node) : passes; }
  void explain(const NodeInfo& node, Diagnosis& diagnosis) const;
  // Adds what the node would be short of once it had `copies` of the pod.
  void explain_when_full(const NodeInfo& node, Diagnosis& diagnosis, std::int64_t copies) const;

 private:
  FilterStatus check_devices(const NodeInfo& node) const;

  const cache::DeviceFit& fit_;
};

// An allocated claim must reach the node. Also finds devices where those are shared between nodes or pods, and reserves
// them in every case.
class ResourceClaimFilter {
 public:
  static constexpr FilterReason elsewhere{"node(s) could not use the devices of a ResourceClaim that is allocated",
                                          FilterReason::Preemption::CannotHelp,
                                          ClusterEvent::Claims | ClusterEvent::RoomFreed};
  static constexpr FilterReason insufficient{DeviceFilter::insufficient.text, FilterReason::Preemption::MayHelp,
                                             ClusterEvent::Claims | ClusterEvent::RoomFreed};

  explicit ResourceClaimFilter(const CycleState& cycle) : fit_(cycle.devices) {}

  FilterStatus check(const NodeInfo& node) const { return fit_.needs().empty() ? passes : check_claims(node); }
  void explain(const NodeInfo& node, Diagnosis& diagnosis) const;

  // Whether the first pod of this shape picks the devices of a shared claim, which the other pods must then reach.
  bool starts_a_group() const;
  bool reserves() const { return !fit_.needs().empty(); }
  bool reserve(const NodeInfo& node, cache::ClaimChoices& choices) const { return fit_.choose(node, choices); }

 private:
  FilterStatus check_claims(const NodeInfo& node) const;

  const cache::DeviceFit& fit_;
};

}  // namespace berth::scheduler
