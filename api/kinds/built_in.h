#pragma once

#include <vector>

#include "api/kinds/job_kind.h"

namespace berth::api {

// The kinds live as long as the program. The first is batch/v1 Job.
const std::vector<JobKind>& built_in_kinds();
inline const JobKind& batch_job() { return built_in_kinds().front(); }

}  // namespace berth::api
