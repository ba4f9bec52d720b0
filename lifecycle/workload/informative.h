#pragma once

#include "api/kueue/workload.h"
#include "config/configuration.h"
#include "lifecycle/workload/workload_progress.h"

namespace berth::lifecycle {

// Whether no quota, pod or event waits for this write, which only says why the Workload is pending or that its pods
// have started. A later write may then carry the change, or make it needless.
bool only_informs(const api::WorkloadStatus& stored, const WorkloadProgress& progress,
                  const config::Configuration& config);

// Whether a Workload has been created or deleted, has got or lost quota, or has finished. Either version may be null.
bool moves_through_queue(const api::Workload* before, const api::Workload* after);

}  // namespace berth::lifecycle
