#pragma once

#include <optional>
#include <vector>

#include "scheduler/preemption/policy.h"
#include "scheduler/preemption/preemption_dry_run.h"

namespace berth::scheduler {

// A queue gives up victims only while it borrows, and its first ones may be on the wrong nodes. So this search takes
// victims site by site, in the order of each site's first candidate, and only where that gains room. A site is a node,
// or a domain if the preemptor requires a topology. Leaves exactly the victims evicted in the dry run.
std::optional<std::vector<Victim>> choose_site_by_site(const AdmissionContext& context, const Pass& pass,
                                                       CandidateSearch& search, Candidates& candidates,
                                                       PreemptionDryRun& dry_run);

}  // namespace berth::scheduler
