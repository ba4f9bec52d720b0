#pragma once

#include <cstdint>
#include <span>

#include "api/kueue/workload.h"
#include "controller/framework/api_call.h"

namespace berth::controller {

// Takes the stored status to `wanted`, and leaves what other controllers wrote. `has_job` says that the reclaimable
// pods are Berth's to report.
ApiCall status_call(const api::Workload& workload, const api::WorkloadStatus& wanted, bool has_job);

ApiCall deactivate_call(const api::Workload& workload);

// For a slice. `counts` has one for each pod set.
ApiCall resize_call(const api::Workload& workload, std::span<const std::int32_t> counts);
ApiCall priority_call(const api::Workload& workload, std::int32_t priority);

}  // namespace berth::controller
