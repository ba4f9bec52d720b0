#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/time.h"
#include "scheduler/snapshot.h"
#include "simulator/input/object.h"

namespace berth::simulator {

// A dump has the LocalQueues' run times and past usage, and the Reservations' nodes, as of its own time. A replay
// begins earlier, and must not know these.
enum class Hindsight : std::uint8_t { Kept, Dropped };

// Moves all that work is run on out of `objects` and into `cluster`: nodes, queues, classes, storage and the like.
// Throws InputError.
void load_cluster(std::vector<Object>& objects, scheduler::Snapshot& cluster, Notes& notes,
                  Hindsight hindsight = Hindsight::Kept);

// Replaces an object of the catalog by a copy whose spec has been through `change`.
template <typename Type>
void edit_spec(cache::QueueState& queues, const cache::Ptr<Type>& before, const auto& change) {
  auto after = std::make_shared<Type>(*before);
  change(after->spec);
  queues.update(before, cache::Ptr<Type>(std::move(after)));
}

// Moves the ResourceClaimTemplates out of `manifests`. Throws InputError.
std::vector<cache::Ptr<api::ResourceClaimTemplate>> take_claim_templates(std::vector<Manifest>& manifests,
                                                                         const Name& default_namespace, Notes& notes);

// A dump does not say when it was saved, so this is the latest time that any object from a cluster records: of its
// creation, a condition, a node's heartbeat or a Lease's renewal. The epoch if there is none. Throws InputError.
Time saved_at(std::span<const Object> objects);

}  // namespace berth::simulator
