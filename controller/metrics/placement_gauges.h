#pragma once

#include "cache/context.h"
#include "cache/nodes/scheduler_cache.h"
#include "controller/metrics/sheet.h"

namespace berth::controller::metrics {

// The room that is held or missing, by ClusterQueue, and the room that is kept.
void read_room(const cache::QueueState& queues, const cache::NodeState& nodes, Sheet& sheet);

// Sets every reason for which a pod can be pending to zero.
void clear_pending_pods(Sheet& sheet);
// Counts the pod if it waits for this scheduler.
void count_if_pending(const api::Pod& pod, const Name& scheduler_name, Sheet& sheet);

}  // namespace berth::controller::metrics
