#pragma once

#include <span>
#include <vector>

#include "base/time.h"
#include "scheduler/snapshot.h"
#include "simulator/input/object.h"

namespace berth::simulator {

// Moves all that work is run on out of `objects` and into `cluster`: nodes, queues, classes, storage and the like.
// Throws InputError.
void load_cluster(std::vector<Object>& objects, scheduler::Snapshot& cluster, Notes& notes);

// Moves the ResourceClaimTemplates out of `manifests`. Throws InputError.
std::vector<cache::Ptr<api::ResourceClaimTemplate>> take_claim_templates(std::vector<Manifest>& manifests,
                                                                         const Name& default_namespace, Notes& notes);

// A dump does not say when it was saved, so this is the latest time that any object from a cluster records: of its
// creation, a condition, a node's heartbeat or a Lease's renewal. The epoch if there is none. Throws InputError.
Time saved_at(std::span<const Object> objects);

}  // namespace berth::simulator
