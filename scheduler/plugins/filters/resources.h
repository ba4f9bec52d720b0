#pragma once

#include "scheduler/plugins/diagnosis.h"

namespace berth::scheduler {

class ResourceFilter {
 public:
  static constexpr Reason crowded{"Too many pods", Reason::Preemption::MayHelp, Change::RoomFreed};
  static constexpr Reason insufficient{"Insufficient", Reason::Preemption::MayHelp, Change::RoomFreed};
  // Even if it were empty. Users are told `insufficient`.
  static constexpr Reason too_small{"Insufficient"};

  explicit ResourceFilter(const api::Pod& pod) : requests_(pod.requests) {}

  Rejection check(const NodeInfo& node) const {
    Rejection rejection = free_slots(node) > 0 ? passes : &crowded;
    for (const auto& [name, amount] : requests_) {
      if (amount == 0) continue;
      const cache::Stock& stock = node.stock(name);
      if (amount > stock.allocatable || amount == api::uncountable) return &too_small;
      if (amount > stock.free()) rejection = &insufficient;
    }
    return rejection;
  }

  // What the node is short of, once it has `copies` of the pod.
  void explain(const NodeInfo& node, Diagnosis& diagnosis, std::int64_t copies = 0) const {
    if (free_slots(node) <= copies) diagnosis.add(crowded);
    for (const auto& [name, amount] : requests_) {
      const api::Total free = node.stock(name).free() - (api::Total{amount} * copies);
      if (amount == 0 || (amount <= free && amount != api::uncountable)) continue;
      diagnosis.add_shortage(insufficient, name, amount, free);
    }
  }

 private:
  static std::int64_t free_slots(const NodeInfo& node) { return node.most_pods - std::ssize(node.pods); }

  const api::Resources& requests_;
};

}  // namespace berth::scheduler
