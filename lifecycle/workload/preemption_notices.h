#pragma once

#include <string>
#include <vector>

#include "lifecycle/workload/workload_progress.h"

namespace berth::lifecycle {

// The message of the victim's conditions, in the form that tools written for Kueue parse.
std::string preemption_message(const api::Workload& victim, const cache::Preemption& preemption);

// The events for people: the victim's job and the preemptor's job are each told the other's name.
std::vector<Notice> preemption_notices(const api::Workload& victim, const cache::Preemption& preemption);

// The same for an elastic job that keeps so many pods.
std::vector<Notice> shrink_notices(const api::Workload& victim, std::int32_t pods, const cache::Preemption& preemption);

}  // namespace berth::lifecycle
