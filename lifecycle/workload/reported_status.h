#pragma once

// The parts of a Workload's status that follow its job's report.

#include "lifecycle/workload/workload_progress.h"

namespace berth::lifecycle {

// Sets `reclaimablePods`. Reclaimed quota may be in use by others, so no report lowers the counts while the Workload
// holds quota.
void follow_reclaimable(api::WorkloadStatus& status, const JobReport& job);
// Sets the condition `WaitingForReplacementPods`, which only a group of plain pods has.
void follow_replacements(api::WorkloadStatus& status, const JobReport& job, const api::Stamp& stamp);
// Sets the condition `PodsReady`.
void follow_readiness(api::WorkloadStatus& status, const JobReport& job, const api::Stamp& stamp);

// For a slice that has just been admitted: gives it the clocks of the one that it replaces, since the job has not
// stopped. Its new pods have the recovery timeout to become ready.
void carry_on_from(const api::WorkloadStatus& predecessor, api::WorkloadStatus& status, const api::Stamp& stamp);

// When an admitted Workload whose pods are not ready runs into its `waitForPodsReady` timeout.
Time ready_by(const api::WorkloadStatus& status, const api::Startup& startup, Duration timeout);

}  // namespace berth::lifecycle
