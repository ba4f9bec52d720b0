#pragma once

#include <span>

#include "cache/context.h"
#include "config/configuration.h"
#include "controller/metrics/series_set.h"

namespace berth::controller::metrics {

// Kueue's gauges for every ClusterQueue, LocalQueue and cohort that exists. `workloads` are all that `queues` knows.
void read_queues(const cache::QueueState& queues, std::span<const api::Workload* const> workloads,
                 const config::Configuration& config, SeriesSet& series_set);

}  // namespace berth::controller::metrics
