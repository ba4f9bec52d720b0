#pragma once

#include "config/field.h"

namespace berth::config {

// Reads the blocks that Kueue has and Berth lacks. Their keys and types are checked like any others, and each block
// that asks for what Berth does not do gets a warning.
void read_unsupported_blocks(const YamlField& root);

}  // namespace berth::config
