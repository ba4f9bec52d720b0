#pragma once

#include <nlohmann/json_fwd.hpp>

#include "api/kueue/topology.h"

namespace berth::api {

// A `topologyAssignment`, with what its domains have in common written once.
nlohmann::json encode_topology(const TopologyAssignment& assignment);

}  // namespace berth::api
