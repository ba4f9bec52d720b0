#include "base/yaml_mending.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace berth {
namespace {

// The stand-in for a byte is this plus the byte.
constexpr char32_t first_stand_in = 0x10FF00;

std::string stand_in(char byte) { return as_utf8(first_stand_in + static_cast<unsigned char>(byte)); }

// YAML tells an encoding by its byte order mark, or by the zeros in the first character.
std::string file_as_utf8(std::string_view file) {
  if (file.size() < 4) return std::string(file);
  const bool big_endian = file[0] == 0 || file.starts_with("\xFE\xFF");
  if (!big_endian && file[1] != 0 && !file.starts_with("\xFF\xFE")) return std::string(file);
  const std::size_t width = file[big_endian ? 0 : 2] == 0 && file[big_endian ? 1 : 3] == 0 ? 4 : 2;
  const auto take_unit = [&] {
    char32_t unit = 0;
    for (std::size_t i = 0; i < width; ++i)
      unit = (unit << 8U) | static_cast<unsigned char>(file[big_endian ? i : width - 1 - i]);
    file.remove_prefix(width);
    return unit;
  };
  std::string text;
  while (file.size() >= width) {
    char32_t code = take_unit();
    if (code >= 0xD800 && code < 0xDC00 && file.size() >= width)
      code = 0x10000 + ((code & 0x3FFU) << 10U) + (take_unit() & 0x3FFU);
    text += as_utf8(code);
  }
  return text;
}

// libyaml refuses control characters, and takes U+0085, U+2028 and U+2029 for line ends. A zero is left for it to
// refuse.
bool needs_stand_in(char32_t code) {
  if (code < ' ') return code != 0 && code != '\t' && code != '\n';
  return (code >= 0x7F && code <= 0x9F) || code == 0x2028 || code == 0x2029 || code == 0xFFFE || code == 0xFFFF ||
         code >= first_stand_in;
}

std::string without_stand_ins(std::string_view text) {
  std::string original;
  while (!text.empty()) {
    const auto [code, bytes] = take_character(text);
    code >= first_stand_in ? original += static_cast<char>(*code - first_stand_in) : original += bytes;
  }
  return original;
}

}  // namespace

std::string with_stand_ins(std::string_view file) {
  const std::string utf8 = file_as_utf8(file);
  std::string text;
  for (std::string_view rest = utf8; !rest.empty();) {
    const auto [code, bytes] = take_character(rest);
    if (code == U'\r') {
      if (!rest.starts_with('\n')) text += '\n';
    } else if (!code || needs_stand_in(*code)) {
      for (const char byte : bytes) text += stand_in(byte);
    } else if (code != U'\uFEFF') {
      text += bytes;
    }
  }
  return text;
}

void remove_stand_ins(YamlNode& node) {
  node.key = without_stand_ins(node.key);
  node.text = without_stand_ins(node.text);
  std::ranges::for_each(node.children, remove_stand_ins);
}

bool mend_yaml(std::string& text, const YamlStop& stop) {
  std::string_view rest = text;
  for (std::size_t line = 0; line < stop.line; ++line) rest.remove_prefix(rest.find('\n') + 1);
  const std::string_view line = rest = rest.substr(0, rest.find('\n'));
  for (std::size_t column = 0; column < stop.column && !rest.empty(); ++column) take_character(rest);
  if (rest.empty()) return false;
  const auto replace = [&](std::size_t bytes, const std::string& with) {
    text.replace(static_cast<std::size_t>(rest.data() - text.data()), bytes, with);
    return true;
  };
  if (rest[0] == '\t') {
    // A tab that indents a key, an item or a scalar is a mistake, since its width would decide the meaning.
    const std::size_t blanks = std::min(rest.find_first_not_of(" \t"), rest.size());
    const bool indents = line.find_first_not_of(" \t") == line.size() - rest.size() + blanks;
    if (indents && !stop.in_brackets && !std::string_view("#[{").contains(rest[blanks])) return false;
    return replace(blanks, std::string(blanks, ' '));
  }
  // `{a:}`, `{a: :8080}`, `"it\'s"` and `&a.b`.
  if (stop.problem == "found unexpected ':'") return replace(1, ": ");
  if (stop.problem == "did not find expected node content" && rest.size() > 1 && rest[0] == ':' && rest[1] > ' ')
    return replace(1, stand_in(':'));
  if (stop.problem == "found unknown escape character" && rest.starts_with("\\'")) return replace(1, "");
  if (stop.problem == "did not find expected alphabetic or numeric character" &&
      !std::string_view(" ,[]{}").contains(rest[0])) {
    std::string_view after = rest;
    const auto [code, bytes] = take_character(after);
    return replace(bytes.size(), fmt::format("_{:x}_", static_cast<unsigned>(code.value_or(0))));
  }
  return false;
}

}  // namespace berth
