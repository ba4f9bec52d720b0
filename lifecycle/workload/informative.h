#pragma once

#include "api/kueue/workload.h"
#include "config/configuration.h"
#include "lifecycle/workload/workload_progress.h"

namespace berth::lifecycle {

// Whether no quota, pod or event waits for this step: it only says why the Workload waits, or that its pods have
// started. A later write may then carry it, or make it needless.
bool only_informs(const api::WorkloadStatus& stored, const WorkloadProgress& progress,
                  const config::Configuration& config);

// Whether a Workload has come or gone, got or lost quota, or finished. Either may be null.
bool moves_through_queue(const api::Workload* before, const api::Workload* after);

}  // namespace berth::lifecycle
