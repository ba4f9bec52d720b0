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
    FilterStatus rejection = free_slots(node) > 0 ? passes : &crowded;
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
    if (free_slots(node) <= copies) diagnosis.add(crowded);
    for (const auto& [name, amount] : requests_) {
      const api::Total free = node.resource(name).free() - (api::Total{amount} * copies);
      if (amount == 0 || (amount <= free && amount != api::uncountable)) continue;
      diagnosis.add_shortage(insufficient, name, amount, free);
    }
  }

 private:
  static std::int64_t free_slots(const NodeInfo& node) { return node.max_pods - std::ssize(node.pods); }

  const api::Resources& requests_;
};

}  // namespace berth::scheduler
