#pragma once

#include <span>

#include "base/time.h"
#include "simulator/input/object.h"

namespace berth::simulator {

// A dump does not say when it was saved, so this is the latest time that any object from a cluster records: of its
// creation, a condition, a node's heartbeat or a Lease's renewal. The epoch if there is none. Throws InputError.
Time saved_at(std::span<const Object> objects);

}  // namespace berth::simulator
