#include "base/cel/characters.h"

#include <utf8proc.h>

#include <array>

namespace berth::cel {
namespace {

struct Decoded {
  // Negative for a byte that is not UTF-8.
  utf8proc_int32_t code_point = -1;
  std::size_t size = 1;
};

Decoded decode(std::string_view text) {
  Decoded decoded;
  const auto size =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &decoded.code_point);
  if (size > 0) decoded.size = static_cast<std::size_t>(size);
  return decoded;
}

bool is_space(utf8proc_int32_t code_point) {
  if ((code_point >= '\t' && code_point <= '\r') || code_point == 0x85) return true;
  const utf8proc_category_t category = utf8proc_category(code_point);
  return category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const Decoded next = decode(text);
    if (next.code_point < 0) return false;
    text.remove_prefix(next.size);
  }
  return true;
}

std::optional<std::string> encode(std::uint32_t code_point) {
  const auto narrow = static_cast<utf8proc_int32_t>(code_point);
  if (!utf8proc_codepoint_valid(narrow)) return std::nullopt;
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(narrow, bytes.data());
  return std::string(bytes.begin(), bytes.begin() + size);
}

std::string_view first_character(std::string_view text) { return text.substr(0, decode(text).size); }

std::int64_t count_characters(std::string_view text) {
  std::int64_t count = 0;
  for (; !text.empty(); ++count) text.remove_prefix(decode(text).size);
  return count;
}

std::optional<std::size_t> offset_of(std::string_view text, std::int64_t index) {
  std::size_t offset = 0;
  for (; index > 0 && offset < text.size(); --index) offset += decode(text.substr(offset)).size;
  if (index != 0) return std::nullopt;
  return offset;
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(decode(text).code_point)) text.remove_prefix(decode(text).size);
  std::size_t end = 0;
  for (std::size_t at = 0; at < text.size();) {
    const Decoded next = decode(text.substr(at));
    at += next.size;
    if (!is_space(next.code_point)) end = at;
  }
  return text.substr(0, end);
}

std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separator, std::size_t most) {
  std::vector<std::string_view> pieces;
  while (pieces.size() < most) {
    const std::size_t end = pieces.size() + 1 == most ? std::string_view::npos : text.find(separator);
    pieces.push_back(text.substr(0, end));
    if (end == std::string_view::npos) break;
    text.remove_prefix(end + separator.size());
  }
  return pieces;
}

}  // namespace berth::cel
