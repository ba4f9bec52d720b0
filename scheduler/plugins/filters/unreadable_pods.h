#pragma once

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// Nobody knows how much room is left beside a pod that cannot be read.
class UnreadablePodFilter {
 public:
  static constexpr FilterReason closed{"node(s) had a pod that Berth cannot read", FilterReason::Preemption::CannotHelp,
                                       ClusterEvent::RoomFreed};

  explicit UnreadablePodFilter(const api::Pod& /*pod*/) {}

  static FilterStatus check(const NodeInfo& node) { return node.unreadable_pods == 0 ? passes : &closed; }
};

}  // namespace berth::scheduler
