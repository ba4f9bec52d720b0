#pragma once

#include "scheduler/admission/flavors.h"

namespace berth::scheduler {

// The best assignment for a Workload: its flavors, its size and, if nothing is free or its queue would rather preempt,
// its victims. If the whole Workload does not fit and it allows fewer pods, it gets as many as fit. Unless `on_nodes`,
// only quota counts. A preemptor needs a HoldSetAside around the call.
AssignmentResult assign(const AdmissionContext& context, bool on_nodes);

// Whether the Workload's admission may depend on the nodes.
bool needs_nodes(const AdmissionContext& context);
std::int32_t lowest_pod_priority(const AdmissionContext& context);
// For each pod set, all the pods that the Workload needs, and the fewest that it may be admitted with.
std::vector<std::int32_t> all_pods(const AdmissionContext& context);
std::vector<std::int32_t> fewest_pods(const AdmissionContext& context);
// The next two are far cheaper than finding an assignment.

// The quota that any assignment has. Empty if the Workload has a choice of flavors or sizes.
std::optional<cache::Usage> only_request(const AdmissionContext& context);
// No assignment has a lower borrow level.
int least_borrow_level(const AdmissionContext& context);

// Why even empty nodes would not hold the Workload, in any flavor whose quota it could have. Empty if they would.
std::optional<cache::Cause> why_it_never_fits(const AdmissionContext& context);
// When the Workload's time limit would begin to run. Empty if admission checks come first.
std::optional<Time> start_if_admitted(const AdmissionContext& context);

// The Workload's assignment if its queue had all its own quota back. Empty if even that would not do.
std::optional<Assignment> entitlement_of(const AdmissionContext& context);

}  // namespace berth::scheduler
