#include "base/lenient_json.h"

#include <charconv>
#include <cstdint>
#include <string>

namespace berth {
namespace {

constexpr int max_depth = 256;

// The string, number or single character at the front of `text`.
std::string_view first_token(std::string_view text) {
  if (text.front() == '"') {
    std::size_t end = 1;
    while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
    return text.substr(0, end + 1);
  }
  const bool number = std::string_view("-0123456789").contains(text.front());
  return text.substr(0, number ? text.find_first_not_of("+-.0123456789eE") : 1);
}

template <typename Number>
bool overflows(std::string_view token) {
  Number number{};
  return std::from_chars(token.begin(), token.end(), number).ec == std::errc::result_out_of_range;
}

bool is_huge_number(std::string_view token) {
  return token.find_first_of(".eE") == std::string_view::npos ? overflows<std::int64_t>(token)
                                                              : overflows<double>(token);
}

std::string tame(std::string_view text) {
  std::string tamed;
  tamed.reserve(text.size());
  int depth = 0;
  while (!text.empty()) {
    const std::string_view token = first_token(text);
    text.remove_prefix(token.size());
    const bool opens = token == "{" || token == "[";
    if (opens) ++depth;
    if (depth <= max_depth) {
      const std::string_view quote = is_huge_number(token) ? "\"" : "";
      tamed.append(quote).append(token).append(quote);
    } else if (opens && depth == max_depth + 1) {
      tamed += "null";
    }
    if (token == "}" || token == "]") --depth;
  }
  return tamed;
}

}  // namespace

Json parse_leniently(JsonParser& parser, std::string_view text) {
  try {
    return parser.parse(text);
  } catch (const DecodeError&) {
    return parser.parse(tame(text));
  }
}

}  // namespace berth
