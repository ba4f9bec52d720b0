#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/time.h"

namespace berth {

// `text` with whatever could steer a terminal escaped: control characters, those that turn the direction of writing,
// and bytes that are not UTF-8.
std::string printable(std::string_view text);

// The terminal columns that `printable(text)` takes: two for a wide character, and none for a combining one.
std::size_t width_of(std::string_view text);

// With its first letter in upper case, if that is ASCII.
std::string capitalized(std::string text);

// `1 pod`, `2 pods`.
std::string counted(std::int64_t count, std::string_view noun);

// In its two largest units: `45s`, `5m30s`, `2h05m`, `3d04h`. A negative one is `0s`.
std::string brief(Duration duration);

struct NearestName {
  std::string_view name;
  // Whether what was written is likely to be a slip for it.
  bool is_close = false;
};

// The candidate that the fewest edits lead to, whatever the case of the letters. Of equals, the first.
NearestName nearest_name(std::string_view written, std::span<const std::string_view> candidates);

}  // namespace berth
