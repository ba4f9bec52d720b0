#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "simulator/input/manifest.h"

namespace berth::simulator {

// Each finding starts with the field's path.
struct Findings {
  std::vector<std::string> problems;
  // Faults that leave no doubt of what is meant.
  std::vector<std::string> unknown_fields;
  std::vector<std::string> bad_names;
};

// Does to a new v1beta2 object what the API server does by Berth's CRDs: fills in the defaults, and checks all but the
// metadata and the status. Finds nothing in an object of any other kind.
Findings apply_schema(std::string_view kind, nlohmann::json& object);

// Throws an InputError that lists the changes to make, if the manifest is of one of Berth's kinds in v1beta1.
void refuse_v1beta1(const Manifest& manifest);

}  // namespace berth::simulator
