#pragma once

#include <string>
#include <vector>

#include "lifecycle/workload/workload_progress.h"

namespace berth::lifecycle {

// For the victim's conditions, in the form that tools written for Kueue parse.
std::string preemption_message(const cache::Preemption& preemption);

// For people: the victim's Job and the preemptor's are each told of the other by name.
std::vector<Notice> preemption_notices(const api::Workload& victim, const cache::Preemption& preemption);

}  // namespace berth::lifecycle
