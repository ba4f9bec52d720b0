#pragma once

#include <expected>
#include <span>
#include <string_view>

#include "scheduler/framework/admission_context.h"
#include "scheduler/gangs/planner.h"
#include "scheduler/preemption/removal_trial.h"

namespace berth::scheduler {

// Plans the Workload's pods, if its namespace's ResourceQuotas would let them all be created. The plan leaves room for
// the waiting pods that would otherwise evict the Workload. `removal` is the trial under way, or null.
std::expected<cache::Plan, FitError> check_room(const AdmissionContext& context,
                                                std::span<const cache::PodSetShape> pod_sets,
                                                const RemovalTrial* removal, Wording wording);

// The remark that names a FitError::rival.
cache::Cause rival_remark(const api::Pod& rival, const AdmissionContext& context);

// Adds to the requeue hints whatever could end that lack of room.
void await_room(cache::Inadmissibility& inadmissible, const FitError& no_room, const AdmissionContext& context);

}  // namespace berth::scheduler
