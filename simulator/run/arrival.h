#pragma once

// How work enters a simulation, whether it is new or was running when the input was saved.

#include <span>

#include "scheduler/snapshot.h"
#include "simulator/input/submission.h"
#include "simulator/result.h"

namespace berth::simulator {

// Starts just after the latest thing that the input records, so that what waited in a dump keeps its age.
Period period_after(std::span<const Submission> work, const cache::QueueCatalog& catalog, Time saved);

// Puts on the clock the Reservations that are timed by it. Returns the names of the others that lie more than ten years
// ahead, as any real date does if the input records no time.
std::vector<Name> time_reservations(cache::QueueState& queues, Time start_of_clock);

// Whether the work was admitted when the input was saved.
bool holds_quota(const Submission& work);

// How long the work had been running at the time that its state is from. Zero if that is not known.
Duration time_run(const Submission& work, Time as_of);

// Gives the Workload its queue position, the `number`th among equals. If it runs already, it is admitted with the time
// that it has used, on the flavors of its pods' nodes unless the input says otherwise. Its pods are made to name it,
// and no other.
void prepare(Submission& work, std::size_t number, const scheduler::Snapshot& cluster, Time as_of, Time now);

// The pods that an admitted Workload's job would create.
std::vector<cache::PodSetShape> pods_of(const api::Workload& workload, const cache::QueueState& queues);

}  // namespace berth::simulator
