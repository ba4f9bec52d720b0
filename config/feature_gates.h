#pragma once

#include "config/configuration.h"
#include "config/field.h"

namespace berth::config {

// Applies the gates that can be switched, and warns of any other that asks for what Berth does not do.
// `configuration.wait_for_pods_ready` must have been read, since a gate can clear it.
void read_feature_gates(const YamlField& gates, Configuration& configuration);

}  // namespace berth::config
