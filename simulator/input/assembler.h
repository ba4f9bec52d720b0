#pragma once

#include <vector>

#include "base/yaml.h"
#include "simulator/input/manifest.h"

namespace berth::simulator {

// Appends the objects of one YAML or JSON file to `out`, with Lists taken apart. Throws InputError.
void assemble_manifests(ReadBytes read, const Name& file, std::vector<Manifest>& out);

}  // namespace berth::simulator
