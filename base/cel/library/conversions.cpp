// `size`, `type`, and the conversions between CEL's own scalars.

#include <array>
#include <charconv>
#include <cmath>

#include "base/cel/characters.h"
#include "base/cel/functions.h"

namespace berth::cel {
namespace {

Value unchanged(const Call& call) { return call[0]; }

Value size_of(const Call& call) {
  switch (call[0].kind()) {
    case Kind::String: return count_characters(call.text(0));
    case Kind::Bytes: return std::ssize(call.text(0));
    case Kind::List: return std::ssize(call.list(0));
    case Kind::Map: return std::ssize(keys_of(*call[0].as<Map>(), call.budget));
    default: return no_overload(call);
  }
}

Value out_of_range(const Call& call) { return error("out of range for {}: {}", call.name, describe(call[0])); }

template <typename To, typename From>
Value integer_from_integer(const Call& call) {
  const From value = *call[0].as<From>();
  return std::in_range<To>(value) ? Value(static_cast<To>(value)) : out_of_range(call);
}

Value int_from_double(const Call& call) {
  const double value = *call[0].as<double>();
  return std::abs(value) < 0x1p63 ? Value(static_cast<std::int64_t>(value)) : out_of_range(call);
}

Value uint_from_double(const Call& call) {
  const double value = *call[0].as<double>();
  return value >= 0 && value < 0x1p64 ? Value(static_cast<std::uint64_t>(value)) : out_of_range(call);
}

template <typename Number>
Value number_from_string(const Call& call) {
  std::string_view text = call.text(0);
  if (std::is_signed_v<Number> && text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto value = read_number<Number>(text);
  return value ? Value(*value) : invalid(call.name, call.text(0));
}

Value bool_from_string(const Call& call) {
  const std::string_view text = call.text(0);
  if (text == "1" || text == "t" || text == "T" || text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "0" || text == "f" || text == "F" || text == "false" || text == "False" || text == "FALSE") return false;
  return invalid("bool", text);
}

// As Go's `%g`.
Value string_from_double(const Call& call) {
  const double value = *call[0].as<double>();
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "+Inf" : "-Inf";
  std::array<char, 32> text{};
  return std::string(text.begin(), std::to_chars(text.begin(), text.end(), value, std::chars_format::general).ptr);
}

Value string_from_bytes(const Call& call) {
  return is_utf8(call.text(0)) ? Value(call.text(0)) : invalid("UTF-8", call.text(0));
}

}  // namespace

void add_conversions(Library& library) {
  library.add("size(any)", size_of);
  library.add("<any>.size()", size_of);
  library.add("type(any)", [](const Call& call) { return Value(Kind::Type, std::string(type_name(call[0].kind()))); });
  library.add("dyn(any)", unchanged);
  for (const std::string_view type : {"bool", "int", "uint", "double", "string", "bytes", "timestamp", "duration"})
    library.add(fmt::format("{0}({0})", type), unchanged);

  library.add("int(uint)", integer_from_integer<std::int64_t, std::uint64_t>);
  library.add("int(double)", int_from_double);
  library.add("int(string)", number_from_string<std::int64_t>);
  library.add("uint(int)", integer_from_integer<std::uint64_t, std::int64_t>);
  library.add("uint(double)", uint_from_double);
  library.add("uint(string)", number_from_string<std::uint64_t>);
  for (const char* signature : {"double(int)", "double(uint)"})
    library.add(signature, [](const Call& call) -> Value { return *real_number(call[0]); });
  library.add("double(string)", number_from_string<double>);
  library.add("bool(string)", bool_from_string);
  for (const char* signature : {"string(bool)", "string(int)", "string(uint)"})
    library.add(signature, [](const Call& call) -> Value { return describe(call[0]); });
  library.add("string(double)", string_from_double);
  library.add("string(bytes)", string_from_bytes);
  library.add("bytes(string)", [](const Call& call) { return Value(Kind::Bytes, std::string(call.text(0))); });
}

}  // namespace berth::cel
