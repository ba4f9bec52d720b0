#pragma once

#include "controller/runtime/review.h"

namespace berth::controller {

// Gives a new ClusterQueue or ResourceFlavor its finalizer. The queue controller would add it a moment later, but that
// write would make its creator's next update conflict.
Verdict protect_queue_object(const Review& review);

}  // namespace berth::controller
