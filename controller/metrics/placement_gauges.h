#pragma once

#include "cache/context.h"
#include "cache/nodes/scheduler_cache.h"
#include "controller/metrics/series_set.h"
#include "scheduler/holds/hold_ledger.h"

namespace berth::controller::metrics {

// The room that is held or missing, by ClusterQueue, and the room that is kept.
void read_room(const cache::QueueState& queues, const cache::NodeState& nodes, const scheduler::HoldLedger& holds,
               SeriesSet& series_set);

// Sets every reason for which a pod can be pending to zero.
void clear_pending_pods(SeriesSet& series_set);
// Counts the pod if it waits for this scheduler.
void count_if_pending(const api::Pod& pod, const Name& scheduler_name, SeriesSet& series_set);

}  // namespace berth::controller::metrics
