#pragma once

#include <span>
#include <string_view>

namespace berth {

struct NearestName {
  std::string_view name;
  // Whether what was written is likely to be a slip for it.
  bool is_close = false;
};

// The candidate that the fewest edits lead to, whatever the case of the letters. Of equals, the first.
NearestName nearest_name(std::string_view written, std::span<const std::string_view> candidates);

}  // namespace berth
