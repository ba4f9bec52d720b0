#pragma once

// Each target is a program that defines `check`. Its `main` is libFuzzer's, or the one that replays the seeds.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string_view>

namespace berth::fuzz {

// Ends the process if a property does not hold for `input`. An exception that escapes counts as that.
void check(std::string_view input);

inline void require(bool holds, std::string_view property, std::string_view seen = "") {
  if (holds) return;
  std::fprintf(stderr, "does not hold: %.*s\n%.*s\n", static_cast<int>(property.size()), property.data(),
               static_cast<int>(seen.size()), seen.empty() ? "" : seen.data());
  std::abort();
}

// Empty if `read` throws the one error that it may.
template <typename Error, typename Read>
auto unless_refused(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Error& error) {
    require(*error.what() != '\0', "a refusal says why");
    return std::nullopt;
  }
}

inline bool is_one_line(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char letter) { return letter < ' '; });
}

}  // namespace berth::fuzz
