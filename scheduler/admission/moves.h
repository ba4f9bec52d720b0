#pragma once

#include <optional>

#include "scheduler/admission/backfill_check.h"

namespace berth::scheduler {

// For a Workload that has quota, and for which the nodes have enough free but not in one piece: an assignment whose
// victims are movable, with other nodes for each of them. It moves as few as it can, and those that lose least. If no
// moves would let the Workload start, adds to `hints` what could change that.
std::optional<Assignment> move_others(const AdmissionContext& context, const BackfillCheck& holds,
                                      cache::RequeueHints& hints);

// Holds each mover's new room from before it stops, so that it starts again as a preemptor does. After a restart that
// room is planned anew, so the waiter's own hold must be in place.
void hold_room_for_movers(const AdmissionContext& context, const Assignment& assignment);

}  // namespace berth::scheduler
