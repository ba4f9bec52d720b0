// What a description of a kind cannot say, for the kinds that need code.
#pragma once

#include <array>
#include <string_view>

#include "api/kinds/job.h"

namespace berth::api {

// The labels that differ between two Jobs from one manifest, and that a Workload's template therefore leaves out.
inline constexpr std::array<std::string_view, 3> job_identity_labels{"job-name", "controller-uid",
                                                                     "batch.kubernetes.io/controller-uid"};

// What only a batch/v1 Job has: partial admission, completion indexes, and a start time that freezes its template.
void refine_batch_job(Json json, Job& job);

// What only a JobSet has: replicated jobs that wait for one another, and restarts that undo their successes.
void refine_job_set(Json json, Job& job);

}  // namespace berth::api
