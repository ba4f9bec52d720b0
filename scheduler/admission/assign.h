#pragma once

#include "scheduler/admission/flavors.h"

namespace berth::scheduler {

// The best that a Workload can get: its flavors, its size and, if its queue would rather preempt or nothing is free,
// its victims. If the whole Workload does not fit and it allows fewer pods, it gets as many as fit.
// `nodes` is null to go by quota alone. The Workload's own claim must be set aside.
AssignmentResult assign(const AdmissionContext& context, bool on_nodes);

// Whether its admission may depend on the nodes.
bool needs_nodes(const AdmissionContext& context);
std::int32_t lowest_pod_priority(const AdmissionContext& context);
// For each pod set, the fewest that it would be admitted with.
std::vector<std::int32_t> fewest_pods(const AdmissionContext& context);
// Empty unless even empty nodes would not hold it, in any flavor for which its queue could have the quota.
std::optional<cache::Cause> why_it_never_fits(const AdmissionContext& context);
// When its time limit would begin to run. Empty if admission checks come first.
std::optional<Time> start_if_admitted(const AdmissionContext& context);

// What it would be given if its queue had all its own quota back. Empty if even that would not do.
std::optional<Assignment> entitlement_of(const AdmissionContext& context);

}  // namespace berth::scheduler
