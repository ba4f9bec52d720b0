#pragma once

// Whether a flavor could serve a pod, whatever its quota. Each function returns the reason if it could not.

#include <optional>
#include <string>

#include "api/kueue/pod_template.h"
#include "api/kueue/queues.h"
#include "cache/pending_reason.h"

namespace berth::scheduler {

std::optional<cache::Cause> mismatch(const api::PodTemplate& pod, const api::ResourceFlavor& flavor);

// A pod has one node, so the flavors of its resource groups must agree.
std::optional<cache::Cause> clash(const api::ResourceFlavor& chosen, const api::ResourceFlavor& flavor);

}  // namespace berth::scheduler
