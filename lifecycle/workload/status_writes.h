#pragma once

// Which writes of a Workload's status can wait, and what Berth does when the API server keeps refusing one that
// cannot, so that no quota is held for ever.

#include "api/kueue/workload.h"
#include "config/configuration.h"
#include "lifecycle/workload/workload_progress.h"

namespace berth::lifecycle {

// Whether no quota, pod or event waits for this write, which only says why the Workload is pending or that its pods
// have started. A later write may then carry the change, or make it needless.
bool only_informs(const api::WorkloadStatus& stored, const WorkloadProgress& progress,
                  const config::Configuration& config);

// How long a burst may put this write off: not at all, unless it only informs. `waiting` counts the pending Workloads
// of its LocalQueue.
Duration patience_in_burst(const api::WorkloadStatus& stored, const WorkloadProgress& progress,
                           const config::Configuration& config, std::int32_t waiting);

// Whether a Workload has been created or deleted, has got or lost quota, or has finished. Either version may be null.
bool moves_through_queue(const api::Workload* before, const api::Workload* after);

// Whether quota stays reserved, or reserved and unused, until `progress` is stored. Any other write can wait.
bool holds_up_quota(const api::Workload& stored, const WorkloadProgress& progress);

// The status that the job should act on while `progress` cannot be stored. That status may stop the job, and never
// starts it.
api::WorkloadStatus unstored_status(const api::Workload& stored, const WorkloadProgress& progress, Time now);

struct Detour {
  // No pod runs on the stored quota reservation, or ever will, so the quota can be given to others.
  bool vacated = false;
  // Another write, which may succeed where the status write did not.
  WorkloadProgress::Action action = WorkloadProgress::Action::None;
};

// `unstored` is the stored Workload with its `unstored_status`. `job` is null unless Berth runs the Workload's job.
Detour detour_for(const api::Workload& unstored, const JobReport* job);

// Whether only another controller's finalizer keeps a deleted Workload whose job has stopped.
bool lingers(const api::Workload& stored, const JobReport* job);

}  // namespace berth::lifecycle
