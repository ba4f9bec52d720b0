#pragma once

// What becomes of a Workload whose next step the API server will not store, so that it keeps no quota for ever.

#include "lifecycle/workload/workload_progress.h"

namespace berth::lifecycle {

// Whether quota stays in use, or unused, until this step is stored. Other steps can wait for as long as it takes.
bool holds_up_quota(const api::Workload& stored, const WorkloadProgress& progress);

// The status for the job to go by in place of that step. It may stop the job, and never starts it.
api::WorkloadStatus unstored_status(const api::Workload& stored, const WorkloadProgress& progress, Time now);

struct Detour {
  // Nothing runs on its stored reservation, or will.
  bool vacated = false;
  // A write that may succeed where the step did not.
  WorkloadProgress::Action action = WorkloadProgress::Action::None;
};

// `unstored` is the stored Workload with that status. `job` is null unless Berth runs its job.
Detour detour_for(const api::Workload& unstored, const JobReport* job);

// Whether only another controller's finalizer keeps a deleted Workload whose job has stopped.
bool lingers(const api::Workload& stored, const JobReport* job);

}  // namespace berth::lifecycle
