#pragma once

#include <string_view>
#include <vector>

#include "base/yaml_field.h"
#include "config/configuration.h"

namespace berth::config {

// Reads the block `integrations`.
void read_integrations(const YamlField& block, Configuration& configuration);

// The built-in kinds that can be suspended and the configuration's own, whether enabled or not.
std::vector<const api::JobKind*> described_kinds(const Configuration& configuration);
// Null if it is not among those.
const api::JobKind* find_described_kind(const Configuration& configuration, std::string_view api_version,
                                        std::string_view name);

}  // namespace berth::config
