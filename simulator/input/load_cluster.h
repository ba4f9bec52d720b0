#pragma once

#include <vector>

#include "scheduler/snapshot.h"
#include "simulator/input/object.h"

namespace berth::simulator {

// Moves all that work is run on out of `objects` and into `cluster`: nodes, queues, classes, storage and the like.
// Throws InputError.
void load_cluster(std::vector<Object>& objects, scheduler::Snapshot& cluster, Notes& notes);

}  // namespace berth::simulator
