#pragma once

#include <string>
#include <vector>

#include "scheduler/lifecycle/workload_progress.h"

namespace berth::scheduler {

// For the victim's conditions, in the form that tools written for Kueue parse.
std::string preemption_message(const cache::Preemption& preemption);

// For people: one for the victim and one for the preemptor, each naming the other.
std::vector<Notice> preemption_notices(const api::Workload& victim, const cache::Preemption& preemption);

}  // namespace berth::scheduler
