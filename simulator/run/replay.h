#pragma once

// How a dump's work is taken back to an earlier time, to be run again.

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "scheduler/snapshot.h"
#include "simulator/input/submission.h"
#include "simulator/result.h"

namespace berth::simulator {

// The terms of each LocalQueue's ClusterQueue, as the dump has them. A changed run may have others.
using RecordedTerms = std::unordered_map<api::ObjectKey, api::QueueTerms>;
RecordedTerms terms_in(const cache::QueueCatalog& catalog);

// From the creation of the oldest Workload that has run and ended, or from `since` before `saved` if that is later.
// Throws InputError if there is no such Workload.
Period period_of_replay(std::span<const Submission> work, const RecordedTerms& terms, Time saved,
                        std::optional<Duration> since, Notes& notes);

// Puts the work as it was at the start of the period: running, waiting or yet to come, with the run time that it had.
// Removes what cannot be replayed. Runs that had ended by then teach the LocalQueues their run times.
ReplaySummary rewind(std::vector<Submission>& work, const Period& period, const RecordedTerms& terms,
                     scheduler::Snapshot& cluster);

}  // namespace berth::simulator
