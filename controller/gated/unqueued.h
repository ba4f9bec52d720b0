#pragma once

#include <string>
#include <string_view>

#include "controller/runtime/runtime.h"

namespace berth::controller::gated {

// For the user of a labelled object that is not queued, because of `why`.
std::string outside_quota_warning(std::string_view why, std::string_view kind);
std::string lacking_framework(std::string_view framework);

// Gives an event to each labelled pod without a controller, and each labelled parent, whose framework is not enabled.
// The webhook warns too, but whoever applies manifests through a tool does not see that.
void warn_of_unqueued_kinds(Runtime& runtime);

}  // namespace berth::controller::gated
