#pragma once

// How a dump's work is taken back to an earlier time, to be run again.

#include <optional>
#include <span>
#include <vector>

#include "scheduler/snapshot.h"
#include "simulator/input/submission.h"
#include "simulator/result.h"

namespace berth::simulator {

// From the creation of the oldest Workload that has run and ended, or from `since` before `saved` if that is later.
// Throws InputError if there is no such Workload.
Period period_of_replay(std::span<const Submission> work, const cache::QueueCatalog& catalog, Time saved,
                        std::optional<Duration> since, Notes& notes);

// Puts the work as it was at the start of the period: running, waiting or yet to come, with the run time that it had.
// Removes what cannot be replayed. Runs that had ended by then teach the LocalQueues their run times.
ReplaySummary rewind(std::vector<Submission>& work, const Period& period, scheduler::Snapshot& cluster);

}  // namespace berth::simulator
