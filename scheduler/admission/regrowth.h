#pragma once

#include "scheduler/framework/admission_context.h"
#include "scheduler/pods/pod_scheduler.h"

namespace berth::scheduler {

// Answers each `QueueState::ask_to_regrow`. A Workload gets its reclaimed pods back if they all find free quota and
// free room, and otherwise stays as it is: nothing that runs is stopped for them.
void regrow_workloads(const SchedulingContext& context, PodPass& pass);

}  // namespace berth::scheduler
