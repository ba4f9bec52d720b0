#pragma once

#include "controller/runtime/runtime.h"

namespace berth::controller::gated {

// Gives an event to each labelled pod without a controller, and each labelled parent, whose framework is not enabled.
// The webhook warns too, but whoever applies manifests through a tool does not see that.
void warn_of_unqueued_kinds(Runtime& runtime);

}  // namespace berth::controller::gated
