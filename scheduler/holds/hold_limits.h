// Nothing is kept for ever: what a hold with no known start may count on, and when it lapses.
#pragma once

#include "scheduler/framework/admission_context.h"
#include "scheduler/holds/hold.h"

namespace berth::scheduler {

// Whether the pod stays until somebody stops it: it belongs to its node, or it always restarts and has no Workload that
// ends.
bool is_endless(const api::Pod& pod, const cache::QueueState& queues);

// Whether the queue could have `usage` once every Workload that has an end has ended.
bool can_have_in_the_end(const Name& queue, const cache::Usage& usage, cache::QueueState& queues);

// Applies `scheduler.holdTimeout` to a hold that has just been made or checked, and whose owner is pending. Returns
// whether the hold stands. Its `end` becomes the time at which that answer will next change.
bool extend(Hold& hold, const SchedulingContext& context);

// The remark for a Workload whose hold has lapsed.
cache::Cause lapse_of(const AdmissionContext& owner);

}  // namespace berth::scheduler
