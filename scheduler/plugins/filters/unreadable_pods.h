#pragma once

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// Rejects a node with a pod that Berth cannot read, since the room left beside that pod is unknown.
class UnreadablePodFilter {
 public:
  static constexpr FilterReason closed{"node(s) had a pod that Berth cannot read", FilterReason::Preemption::CannotHelp,
                                       ClusterEvent::RoomFreed};

  explicit UnreadablePodFilter(const api::Pod& /*pod*/) {}

  static FilterStatus check(const NodeInfo& node) { return node.unreadable_pods == 0 ? passes : &closed; }
};

}  // namespace berth::scheduler
