#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace berth::simulation {

// A strategic merge patch: as a merge patch, but lists whose items have a key are merged item by item.
void merge_by_key(nlohmann::json& object, const nlohmann::json& patch);

// A forced server-side apply. What the manager applied `earlier` and now leaves out is removed, unless somebody has
// changed it since, and so taken it over.
void apply_intent(nlohmann::json& object, const nlohmann::json& intent, const nlohmann::json& earlier);

std::string with_merge_patch(std::string_view object, std::string_view patch);
std::string with_json_patch(std::string_view object, std::string_view patch);

}  // namespace berth::simulation
