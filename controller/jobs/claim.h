#pragma once

#include <span>

#include "api/json.h"
#include "config/configuration.h"

namespace berth::controller {

// Whether a queued object's pod specs are to be given Berth's scheduler name: all of them, or none.
bool may_claim(api::Json object, std::span<const api::Json> pod_specs, const config::Scheduler& scheduler);

}  // namespace berth::controller
