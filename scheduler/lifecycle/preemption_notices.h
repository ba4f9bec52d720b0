#pragma once

#include <string>
#include <vector>

#include "scheduler/lifecycle/workload_progress.h"

namespace berth::scheduler {

// For the victim's conditions, in the form that tools written for Kueue parse.
std::string preemption_message(const cache::Preemption& preemption);

// Read back from that message, which outlasts a restart. Empty unless the Workload is preempted.
api::Name preemptor_uid(const api::Workload& victim);
// The same. Also empty if the preemptor is a pod.
api::Name preemptor_queue(const api::Workload& victim);

// For people: the victim's Job and the preemptor's are each told of the other by name.
std::vector<Notice> preemption_notices(const api::Workload& victim, const cache::Preemption& preemption);

}  // namespace berth::scheduler
