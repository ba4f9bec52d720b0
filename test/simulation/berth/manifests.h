#pragma once

#include <string>
#include <vector>

namespace berth::simulation {

// The webhook configurations in `manifests/`, as JSON in which every scalar is text.
const std::vector<std::string>& shipped_webhook_configurations();

}  // namespace berth::simulation
