#pragma once

// The features that a kubelet declares in its node's status, as far as they decide which pods it can run.

#include <cstdint>

#include "base/json.h"

namespace berth::api {

// A bit for each feature.
using DeclaredFeatures = std::uint8_t;

DeclaredFeatures features_declared_by(Json node_status);
DeclaredFeatures features_needed_by(Json pod_spec);

}  // namespace berth::api
