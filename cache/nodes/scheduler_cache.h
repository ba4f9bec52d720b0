#pragma once

#include "cache/locks.h"
#include "cache/nodes/changes.h"
#include "cache/nodes/room.h"

namespace berth::cache {

// Nodes, the pods on them, the room held for Workloads and the pods that wait. It never locks.
class NodeState {
 public:
  // Lets the Workload's pods be bound and, if it is placed, holds room for those that are not: where the plan says, or
  // else where the scheduler next finds some. Idempotent; smaller counts give room back.
  // Off the scheduling thread, wake the scheduler after this and after `close_room`.
  void open_room(Room room, const Plan& plan = {});
  void close_room(const api::ObjectKey& workload);
  // Whether room may have been lost that the scheduler has not tried to replace. No newcomer is planned meanwhile.
  bool has_unplanned_room() const;
  // What has happened since the last call.
  Changes take_changes();
};

using SchedulerCache = Guarded<NodeState, CacheRank>;

}  // namespace berth::cache
