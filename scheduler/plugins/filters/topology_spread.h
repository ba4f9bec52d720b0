#pragma once

#include <span>
#include <vector>

#include "scheduler/plugins/spread.h"

namespace berth::scheduler {

class SpreadFilter {
 public:
  static constexpr FilterReason unlabelled{
      "node(s) didn't match pod topology spread constraints (missing required label)"};
  static constexpr FilterReason skewed{
      "node(s) didn't match pod topology spread constraints", FilterReason::Preemption::MayHelp,
      ClusterEvent::RoomFreed | ClusterEvent::PodAdded | ClusterEvent::AffinityChanged};

  explicit SpreadFilter(const CycleState& cycle) : spreads_(spreads_of(cycle, true)) {}

  FilterStatus check(const NodeInfo& node) const {
    for (const Spread& spread : spreads_) {
      if (node.domain(spread.key) == nullptr) return &unlabelled;
    }
    for (const Spread& spread : spreads_) {
      if (spread.around(node) + (spread.selects_itself ? 1 : 0) - spread.floor() > spread.max_skew) return &skewed;
    }
    return passes;
  }

  // While pods are only added, a node that is `skewed` stays so until this grows.
  std::int64_t floors() const {
    std::int64_t sum = 0;
    for (const Spread& spread : spreads_) sum += spread.floor();
    return sum;
  }

  std::span<const Spread> spreads() const { return spreads_; }
  void watch(cache::SelectedPods& selected) const {
    for (const Spread& spread : spreads_) {
      if (spread.pods) selected.add(spread.pods);
    }
  }

 private:
  std::vector<Spread> spreads_;
};

}  // namespace berth::scheduler
