#pragma once

#include <string>

#include "controller/metrics/registry.h"
#include "controller/metrics/series_set.h"

namespace berth::controller::metrics {

// Prometheus' text format, sorted by name and labels. All metrics but the process's get the label `replica_role`.
std::string render_page(const Collected& snapshot);

// The process's CPU time, memory and files. What needs /proc is left out where that is not mounted.
void read_process(SeriesSet& series_set);

}  // namespace berth::controller::metrics
