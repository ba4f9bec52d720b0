#pragma once

#include "controller/jobs/owner_graph.h"

namespace berth::controller {

// Adds to the OwnerGraph the kinds that Berth does not queue, but that may stand between a pod and its queued job, or
// above a job. All but the external kinds are followed only once an object of theirs turns up. An object whose queue
// label has no effect, because its kind is not enabled, is told so.
void follow_other_kinds(ControllerContext& ctx, OwnerGraph& owner_graph);

// Gives an event to each labelled pod without a controller, and each labelled parent, whose framework is not enabled.
// The webhook warns too, but whoever applies manifests through a tool does not see that.
void warn_of_unqueued_kinds(ControllerContext& ctx);

}  // namespace berth::controller
