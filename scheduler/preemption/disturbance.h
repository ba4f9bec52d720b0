#pragma once

// What stopping a running Workload costs, and whether that is allowed yet.

#include <optional>
#include <vector>

#include "scheduler/framework/admission_context.h"
#include "scheduler/preemption/disruption_budgets.h"

namespace berth::scheduler {

// When the Workload's minimum run time ends. Empty if it has none, or is neither admitted nor about to be.
std::optional<Time> safe_until(const cache::WorkloadInfo& entry, const cache::QueueCatalog& catalog, Time now);

// Counts the eviction of the Workload's pods, and returns whether that breaks a budget.
bool spend_on(const cache::WorkloadInfo& entry, DisruptionBudgets& budgets, const cache::NodeState& nodes);

// Whether the Workload may stop a running one for its own convenience: that has had its minimum run time, did not lead
// to the Workload's own eviction, and breaks no disruption budget. If only time is lacking, `hints` say when to retry.
bool may_disturb(const cache::WorkloadInfo& entry, const AdmissionContext& context, cache::RequeueHints& hints);

// The work that evicting the Workload would lose: its seconds so far, times its dominant share of all that its
// ClusterQueue uses.
double work_lost_by(const cache::WorkloadInfo& entry, const SchedulingContext& context);
// The least first.
void sort_by_work_lost(std::vector<const cache::WorkloadInfo*>& workloads, const SchedulingContext& context);

}  // namespace berth::scheduler
