// The gauges, which are read from the caches at each scrape.
#pragma once

#include <span>

#include "cache/context.h"
#include "cache/nodes/scheduler_cache.h"
#include "config/configuration.h"
#include "controller/metrics/series_set.h"
#include "scheduler/holds/hold_ledger.h"

namespace berth::controller::metrics {

// Kueue's gauges for every ClusterQueue, LocalQueue and cohort that exists. `workloads` are all that `queues` knows.
void read_queues(const cache::QueueState& queues, std::span<const api::Workload* const> workloads,
                 const config::Configuration& config, SeriesSet& series_set);

// The room that is held or missing, by ClusterQueue, and the room that is kept.
void read_room(const cache::QueueState& queues, const cache::NodeState& nodes, const scheduler::HoldLedger& holds,
               SeriesSet& series_set);

void read_devices(cache::DeviceCache& devices, SeriesSet& series_set);

// Sets every reason for which a pod can be pending to zero.
void clear_pending_pods(SeriesSet& series_set);
// Counts the pod if it waits for this scheduler.
void count_if_pending(const api::Pod& pod, const Name& scheduler_name, SeriesSet& series_set);

}  // namespace berth::controller::metrics
