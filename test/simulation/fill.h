#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace berth::simulation {

// Puts each value in place of the next `$`. Unlike a format string, the pattern can be JSON as it is usually written.
std::string fill(std::string_view pattern, const auto&... values) {
  std::string text;
  const auto put = [&](const std::string& value) {
    const std::size_t mark = pattern.find('$');
    text.append(pattern.substr(0, mark)).append(value);
    pattern.remove_prefix(mark + 1);
  };
  (put(fmt::format("{}", values)), ...);
  return text.append(pattern);
}

}  // namespace berth::simulation
