#pragma once

// What an object asks for that will have no effect.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace berth::api {

// Only `simulate` reads these.
namespace annotation {
inline constexpr std::string_view submit_at = "berth.dev/submit-at";
inline constexpr std::string_view run_for = "berth.dev/run-for";
}  // namespace annotation

// The annotations, on an object of any kind and on its templates, that look like Berth's but will have no effect:
// a mistyped name, a right name in the wrong place, or a bad value. One sentence each, which starts with the path.
// A kind that is neither Kueue's nor a pod counts as a job.
std::vector<std::string> ineffective_annotations(std::string_view kind, Json object);

// The form that an annotation's value must have on one of Kueue's kinds. Empty if it has that, or the daemon does not
// read it there.
std::optional<std::string_view> expected_of(std::string_view kind, std::string_view key, std::string_view value);

// What an object of one of Kueue's kinds asks for that Berth does not do, and the `ineffective_annotations` of any.
// One sentence each, which starts with the field and says what happens instead.
std::vector<std::string> unsupported_fields(std::string_view kind, Json object);

}  // namespace berth::api
