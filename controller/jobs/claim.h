#pragma once

#include <span>

#include "base/json.h"
#include "config/configuration.h"

namespace berth::controller {

// Whether a queued object's pod specs are to be given Berth's scheduler name: all of them, or none.
bool may_claim(Json object, std::span<const Json> pod_specs, const config::Scheduler& scheduler);

}  // namespace berth::controller
