#pragma once

#include <expected>
#include <span>
#include <string_view>

#include "scheduler/framework/admission_context.h"
#include "scheduler/gangs/planner.h"
#include "scheduler/preemption/removal_trial.h"

namespace berth::scheduler {

// How the cause of a wait begins when the nodes lack room.
inline constexpr std::string_view no_room_on_the_nodes = "no room on the nodes";

// The pods that must find nodes.
struct RoomNeed {
  cache::NodeState& nodes;
  std::span<const cache::PodSetShape> pod_sets;
};

// A plan for the applicant's pods, if its namespace's ResourceQuotas would let them all be created. If they would not,
// the answer wakes on Change::Allowance. `removal`, unless null, is the trial that the state is in, and
// then nobody reads the message. The plan leaves room for the waiting pods that would otherwise evict the applicant.
std::expected<cache::Plan, FitError> check_room(const AdmissionContext& context, const RoomNeed& room,
                                                const RemovalTrial* removal);

// A sentence on FitError::rival.
std::string describe_rival(const api::Pod& rival);

// Has the blocker wait for what could end that lack.
void await_room(cache::Inadmissibility& inadmissible, const FitError& no_room);

}  // namespace berth::scheduler
