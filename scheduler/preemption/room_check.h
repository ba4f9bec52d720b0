#pragma once

#include <expected>
#include <span>
#include <string_view>

#include "scheduler/framework/admission_context.h"
#include "scheduler/gangs/planner.h"
#include "scheduler/preemption/removal_trial.h"

namespace berth::scheduler {

// A plan for the applicant's pods, if its namespace's ResourceQuotas would let them all be created. If they would not,
// the answer wakes on Change::Allowance. `removal`, unless null, is the trial that the state is in, and
// then nobody reads the message. The plan leaves room for the waiting pods that would otherwise evict the applicant.
std::expected<cache::Plan, FitError> check_room(const AdmissionContext& context,
                                                std::span<const cache::PodSetShape> pod_sets,
                                                const RemovalTrial* removal);

// The remark on a FitError::rival.
cache::Cause rival_remark(const api::Pod& rival);

// Has the blocker wait for what could end that lack.
void await_room(cache::Inadmissibility& inadmissible, const FitError& no_room);

}  // namespace berth::scheduler
