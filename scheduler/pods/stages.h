#pragma once

#include "scheduler/gangs/planner.h"

namespace berth::scheduler {

// For a gang that awaits nodes, and whose controller has stopped creating pods. An autoscaler adds nodes only for pods
// that exist and do not fit. So if those that wait all have room, they are let go ahead: the rest must come after them.
void start_in_stages_if_needed(const Handle& handle, cache::Gang& gang);

}  // namespace berth::scheduler
