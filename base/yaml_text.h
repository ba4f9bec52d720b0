#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace berth {

// What to say of a file that yaml-cpp must not be given. It can scan a whole file before it reports one value, and
// keeps some hundred bytes for each mark that it meets, so a limit on the file's size does not bound its memory.
inline std::optional<std::string_view> find_excess_in_yaml(std::string_view text) {
  constexpr std::size_t most_marks = 200'000;
  constexpr std::string_view marks = "[]{},:?&*!'\"\n\r";
  std::size_t count = 0;
  char before = '\0';
  for (const char letter : text) {
    // A dash within a word is text. UTF-16 has a zero after each.
    const bool opens_item = before == '-' && static_cast<unsigned char>(letter) <= ' ';
    if (opens_item || marks.contains(letter)) ++count;
    before = letter;
  }
  if (count <= most_marks) return std::nullopt;
  return "has more than 200,000 line ends and punctuation marks";
}

// YAML lets a carriage return end a line, and yaml-cpp does not.
inline std::string with_line_feeds(std::string text) {
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  return text;
}

}  // namespace berth
