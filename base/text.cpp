#include "base/text.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

namespace berth {
namespace {

bool is_printable_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

bool steers(char32_t code) {
  const auto within = [code](char32_t first, char32_t last) { return code >= first && code <= last; };
  return code < ' ' || within(0x7F, 0x9F) || code == 0x61C || within(0x200E, 0x200F) || within(0x2028, 0x202E) ||
         within(0x2066, 0x2069);
}

struct Character {
  // Empty for a byte that is not UTF-8.
  std::optional<char32_t> code;
  std::string_view bytes;
};

// Removes the first character from `text`, which must not be empty.
Character take_character(std::string_view& text) {
  utf8proc_int32_t code = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  const Character taken = length > 0 ? Character{code, text.substr(0, length)} : Character{{}, text.substr(0, 1)};
  text.remove_prefix(taken.bytes.size());
  return taken;
}

constexpr std::size_t longest_compared = 80;

bool is_same_letter(unsigned char left, unsigned char right) { return std::tolower(left) == std::tolower(right); }

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (is_same_letter(letter, to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string printable(std::string_view text) {
  if (is_printable_ascii(text)) return std::string(text);
  std::string shown;
  while (!text.empty()) {
    const auto [code, bytes] = take_character(text);
    if (code && !steers(*code)) {
      shown += bytes;
    } else if (bytes.size() > 1) {
      shown += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(*code));
    } else {
      shown += bytes == "\n" ? "\\n" : fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
    }
  }
  return shown;
}

std::size_t width_of(std::string_view text) {
  if (is_printable_ascii(text)) return text.size();
  const std::string shown = printable(text);
  std::size_t width = 0;
  for (std::string_view rest = shown; !rest.empty();)
    width += utf8proc_charwidth(static_cast<utf8proc_int32_t>(*take_character(rest).code));
  return width;
}

std::string capitalized(std::string text) {
  if (!text.empty()) text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  return text;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string brief(Duration duration) {
  const std::int64_t seconds = std::max<std::int64_t>(0, std::chrono::floor<std::chrono::seconds>(duration).count());
  const std::int64_t minutes = seconds / 60;
  const std::int64_t hours = minutes / 60;
  if (minutes == 0) return fmt::format("{}s", seconds);
  if (hours == 0) return fmt::format("{}m{:02}s", minutes, seconds % 60);
  if (hours < 24) return fmt::format("{}h{:02}m", hours, minutes % 60);
  return fmt::format("{}d{:02}h", hours / 24, hours % 24);
}

NearestName nearest_name(std::string_view written, std::span<const std::string_view> candidates) {
  written = written.substr(0, longest_compared);
  std::size_t least = std::numeric_limits<std::size_t>::max();
  NearestName nearest;
  for (const std::string_view candidate : candidates) {
    const std::size_t distance = edit_distance(written, candidate);
    if (distance >= least) continue;
    least = distance;
    nearest = {candidate, distance <= std::max<std::size_t>(2, written.size() / 3)};
  }
  return nearest;
}

}  // namespace berth
