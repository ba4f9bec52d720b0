#pragma once

#include <algorithm>

#include "scheduler/plugins/diagnosis.h"

namespace berth::scheduler {

// Applies the pod's ReservationRule. A Reservation ends, so it has no bearing on whether a node suits a pod at all.
class ReservationFilter {
 public:
  static constexpr FilterReason reserved{"node(s) are kept for Reservation"};
  static constexpr FilterReason unreserved{"node(s) are not kept for its ClusterQueue"};

  explicit ReservationFilter(const api::Pod& pod) : rule_(pod.rules().reservations.get()) {}

  FilterStatus check(const NodeInfo& node) const {
    if (rule_ == nullptr) return passes;
    if (in_the_way(node) != nullptr) return &reserved;
    return rule_->within.empty() || first_among(rule_->within, node) != nullptr ? passes : &unreserved;
  }

  // For a node that fails: the Reservation that the pod must keep off, or null.
  const Name* in_the_way(const NodeInfo& node) const { return first_among(rule_->off, node); }

  void explain(const NodeInfo& node, Diagnosis& diagnosis) const {
    const Name* name = in_the_way(node);
    name != nullptr ? diagnosis.add(reserved, *name) : diagnosis.add(unreserved);
  }

 private:
  static const Name* first_among(const std::vector<Name>& names, const NodeInfo& node) {
    const auto found = std::ranges::find_first_of(names, node.reservations);
    return found == names.end() ? nullptr : &*found;
  }

  const api::ReservationRule* rule_;
};

}  // namespace berth::scheduler
