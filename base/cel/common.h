#pragma once

// Operations on values that the evaluator and the functions share.

#include <fmt/core.h>

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/cel/limits.h"
#include "base/cel/value.h"

namespace berth::cel {

template <typename... Parts>
Value error(fmt::format_string<Parts...> message, Parts&&... parts) {
  return {Kind::Error, fmt::format(message, std::forward<Parts>(parts)...)};
}
inline bool failed(const Value& value) { return value.kind() == Kind::Error; }
inline bool is(const Value& value, bool truth) { return value.kind() == Kind::Bool && *value.as<bool>() == truth; }

// Printable, and short enough for a message.
std::string excerpt(std::string_view text);
// The error for text that does not parse as a `noun`.
Value invalid(std::string_view noun, std::string_view text);
// A key or an index, for a message.
std::string describe(const Value& value);

// Empty unless the value is a number without a fraction that an int or a uint could hold.
std::optional<__int128> whole_number(const Value& value);
// Empty unless the value is a number.
std::optional<double> real_number(const Value& value);

// Numbers compare across types. Any other values of different types are unequal.
bool equal(const Value& left, const Value& right, Budget& budget);
// Empty where CEL has no `<` for the two.
std::optional<std::partial_ordering> order(const Value& left, const Value& right);

using Entries = std::vector<std::pair<Value, Value>>;
// A map that lists its keys in order. An error if a key repeats, or is no bool, int, uint or string.
Value make_map(Entries entries, Budget& budget);
std::optional<Value> look_up(const Map& map, const Value& key, Budget& budget);
List keys_of(const Map& map, Budget& budget);

}  // namespace berth::cel
