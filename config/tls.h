#pragma once

#include "config/configuration.h"
#include "config/field.h"

namespace berth::config {

// Reads the `tls` block. What Kueue would refuse is refused, and what only Go can speak is left out with a warning.
Tls read_tls(const YamlField& block, const Certificates& certificates);

}  // namespace berth::config
