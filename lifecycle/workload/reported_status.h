#pragma once

// The parts of a Workload's status that follow its job's report.

#include "lifecycle/workload/workload_progress.h"

namespace berth::lifecycle {

// Quota that was given back may be somebody else's by now, so these fall only once the reservation has gone.
void follow_reclaimable(api::WorkloadStatus& status, const JobReport& job);
// The condition `WaitingForReplacementPods`, which only a group of plain pods has.
void follow_replacements(api::WorkloadStatus& status, const JobReport& job, const api::Stamp& stamp);
// The condition `PodsReady`.
void follow_readiness(api::WorkloadStatus& status, const JobReport& job, const api::Stamp& stamp);

// When the wait for the pods of an admitted Workload that is not ready is over.
Time ready_by(const api::WorkloadStatus& status, const api::Startup& startup, Duration timeout);

}  // namespace berth::lifecycle
