#pragma once

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// Nobody knows how much room is left beside a pod that cannot be read.
class UnreadablePodFilter {
 public:
  static constexpr Reason closed{"node(s) had a pod that Berth cannot read", Reason::Preemption::CannotHelp,
                                 Change::RoomFreed};

  explicit UnreadablePodFilter(const api::Pod& /*pod*/) {}

  static Rejection check(const NodeInfo& node) { return node.unreadable_pods == 0 ? passes : &closed; }
};

}  // namespace berth::scheduler
