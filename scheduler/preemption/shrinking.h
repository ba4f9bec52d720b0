#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "scheduler/preemption/candidates.h"
#include "scheduler/preemption/preemption_dry_run.h"
#include "scheduler/preemption/victims.h"

namespace berth::scheduler {

// Chooses victims among these candidates, and leaves exactly those evicted in the dry run.
using ChooseVictims = std::function<std::optional<std::vector<Victim>>(Candidates&)>;

// Given victims that would do if evicted whole, and are so in the dry run, takes single pods from elastic jobs in
// their place wherever that does too. No Workload is touched that outranks all the victims, and no other is evicted.
std::vector<Victim> shrink_instead(std::vector<Victim> victims, Candidates& candidates, const ChooseVictims& choose,
                                   PreemptionDryRun& dry_run, const cache::NodeState& nodes);

}  // namespace berth::scheduler
