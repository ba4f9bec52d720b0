#pragma once

#include <string>

#include "controller/metrics/instruments.h"

namespace berth::controller::metrics {

// Prometheus' text format, sorted by name and labels. All metrics but the process's get the label `replica_role`.
std::string render_page(const Snapshot& snapshot);

}  // namespace berth::controller::metrics
