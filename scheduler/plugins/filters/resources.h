#pragma once

#include "scheduler/plugins/diagnosis.h"

namespace berth::scheduler {

class ResourceFilter {
 public:
  static constexpr FilterReason crowded{"Too many pods", FilterReason::Preemption::MayHelp, ClusterEvent::RoomFreed};
  static constexpr FilterReason insufficient{"Insufficient", FilterReason::Preemption::MayHelp,
                                             ClusterEvent::RoomFreed};
  // The node would be too small even if it were empty. Users are told `insufficient`.
  static constexpr FilterReason too_small{"Insufficient"};

  explicit ResourceFilter(const api::Pod& pod) : requests_(pod.requests) {}

  FilterStatus check(const NodeInfo& node) const {
    FilterStatus rejection = node.free_slots() > 0 ? passes : &crowded;
    for (const auto& [name, amount] : requests_) {
      if (amount == 0) continue;
      const cache::NodeResource& amounts = node.resource(name);
      if (amount > amounts.allocatable || amount == api::uncountable) return &too_small;
      if (amount > amounts.free()) rejection = &insufficient;
    }
    return rejection;
  }

  // Adds what the node would be short of once it had `copies` of the pod.
  void explain(const NodeInfo& node, Diagnosis& diagnosis, std::int64_t copies = 0) const {
    if (node.free_slots() <= copies) diagnosis.add(crowded);
    for (const auto& [name, amount] : requests_) {
      const api::Total free = node.resource(name).free() - (api::Total{amount} * copies);
      if (amount == 0 || (amount <= free && amount != api::uncountable)) continue;
      diagnosis.add_shortage(insufficient, name, amount, free);
    }
  }

 private:
  const api::Resources& requests_;
};

}  // namespace berth::scheduler
