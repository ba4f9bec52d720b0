#pragma once

#include "controller/jobs/ancestry.h"

namespace berth::controller {

// Shows Ancestry the kinds that Berth does not queue, but that may stand between a pod and its queued job, or above a
// job. All but the external ones are followed only once an object of theirs turns up. An object whose queue label has
// no effect, because its kind is not enabled, is told so.
void follow_other_kinds(Runtime& runtime, Ancestry& ancestry);

// For the user of such an object.
std::string unqueued_kind_warning(const api::Kind& kind, const config::Configuration& config);

}  // namespace berth::controller
