// Evicts a Workload's victims, and keeps a Preemptor hold for it while they stop.
#pragma once

#include <optional>

#include "scheduler/admission/flavors.h"
#include "scheduler/framework/decisions.h"

namespace berth::scheduler {

// Carries out a result that has victims. Returns what the Workload then waits for.
cache::Inadmissibility preempt(const AdmissionContext& context, AssignmentResult result, Decisions& decisions);

// Ends the Workload's Preemptor hold, if it has one.
void drop_nomination(const AdmissionContext& context);

// In a StrictFIFO queue, a head of higher priority gets what is held for a preemptor behind it, if it can then start.
void yield_nominations_to(const AdmissionContext& head);

// Another scheduler cannot see held room, and would put a victim's pods straight back on it. So such a victim waits
// until its preemptor's pods are bound. Empty for any other Workload.
std::optional<cache::Inadmissibility> wait_for_preemptor(const AdmissionContext& victim);

// Adds a remark that names a preemptor for which the missing quota is held, if there is one.
void name_preemptor(const AdmissionContext& context, cache::Inadmissibility& why);

// Warns a preemptor's user of each pod that it has waited for in vain.
void report_overdue_victims(const AdmissionContext& context, Decisions& decisions);

}  // namespace berth::scheduler
