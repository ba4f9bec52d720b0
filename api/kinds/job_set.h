#pragma once

#include "api/kinds/job.h"

namespace berth::api {

// What only a JobSet has: replicated jobs that wait for one another, and restarts that undo their successes.
void refine_job_set(Json json, Job& job);

}  // namespace berth::api
