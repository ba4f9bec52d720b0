#pragma once

#include <string_view>

#include "api/kinds/job_kind.h"
#include "config/field.h"

namespace berth::config {

// One entry of `integrations.customFrameworks`.
api::JobKind read_custom_kind(const YamlField& entry);

bool is_kind_name(std::string_view text);
// A group, a slash and a version.
bool is_api_version(std::string_view text);

}  // namespace berth::config
