#pragma once

// CEL counts a string in code points, and Berth stores it as UTF-8.

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::cel {

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
inline char to_lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 32) : letter; }
inline char to_upper(char letter) { return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 32) : letter; }
inline bool is_letter(char letter) { return to_lower(letter) != to_upper(letter); }

// Empty unless all of `text` is a number that fits.
template <typename Number, typename... Base>
std::optional<Number> read_number(std::string_view text, Base... base) {
  Number value{};
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), value, base...);
  if (problem != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

bool is_utf8(std::string_view text);
// Empty for a surrogate, or a number beyond Unicode.
std::optional<std::string> encode(std::uint32_t code_point);
// Empty at the end of the text. A byte that is not UTF-8 counts as a character.
std::string_view first_character(std::string_view text);
std::int64_t count_characters(std::string_view text);
// The byte at which a character starts. The end of the text counts as one more. Empty when out of range.
std::optional<std::size_t> offset_of(std::string_view text, std::int64_t index);
// Without the white space, as Unicode defines it, at either end.
std::string_view trimmed(std::string_view text);
// At most `most` pieces, of which the last holds the rest. The separator is not empty.
std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separator, std::size_t most = SIZE_MAX);

}  // namespace berth::cel
