#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace berth::api {

inline constexpr std::string_view provisioning_controller = "kueue.x-k8s.io/provisioning-request";

// What an object of one of Kueue's kinds asks for that Berth does not do, and the `ineffective_annotations` of any.
// One sentence each, which starts with the field and says what happens instead.
std::vector<std::string> unsupported_fields(std::string_view kind, Json object);

}  // namespace berth::api
