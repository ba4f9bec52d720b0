#pragma once

// A Workload's list of admission checks. Berth keeps the list, and other controllers set the states.

#include <optional>
#include <string>

#include "api/kueue/workload.h"

namespace berth::lifecycle {

// Adds the checks that the ClusterQueue now requires, as `Pending`, and drops the others.
void list_checks(api::WorkloadStatus& status, const api::ClusterQueue& queue, Time now);

// Sets every check back to `Pending`, since after an eviction each must be answered again.
void reset_checks(api::WorkloadStatus& status, Time now);

bool all_checks_ready(const api::WorkloadStatus& status);

// When the longest delay that a check in state `Retry` asks for ends. Empty if no check asks for a delay.
std::optional<Time> retry_due(const api::WorkloadStatus& status);

// The checks that are in `state`, each with what its controller says.
std::string describe_checks(const api::WorkloadStatus& status, api::CheckState::State state);

}  // namespace berth::lifecycle
