// A string's `format` method, as CEL's specification has it. The API server has an older one, which groups the
// thousands in `%f`, writes `%e` with a superscript, and quotes the strings in a list or a map.

#include <algorithm>
#include <cmath>

#include "base/cel/characters.h"
#include "base/cel/functions.h"

namespace berth::cel {
namespace {

// Each method returns false if a value does not suit the clause, or the budget ends.
class Interpolation {
 public:
  explicit Interpolation(Budget& budget) : budget_(budget) {}

  std::string text;

  bool clause(char verb, int precision, const Value& value) {
    const auto real = real_number(value);
    if (real && !std::isfinite(*real) && std::string_view("sdfe").contains(verb)) return plain(value, 0);
    switch (verb) {
      case 's': return plain(value, deepest_nesting);
      case 'd': return real && plain(value, 0);
      case 'f': return real && write(fmt::format("{:.{}f}", *real, precision));
      case 'e': return real && write(fmt::format("{:.{}e}", *real, precision));
      case 'b': return value.kind() == Kind::Bool ? write(is(value, true) ? "1" : "0") : in_base(verb, value);
      case 'o': return in_base(verb, value);
      case 'x':
      case 'X':
        return value.kind() == Kind::String || value.kind() == Kind::Bytes ? hex(verb, value) : in_base(verb, value);
      default: return false;
    }
  }

 private:
  bool write(std::string_view part) {
    text += part;
    return budget_.spend(1 + part.size() / 8);
  }

  bool in_base(char verb, const Value& value) {
    if (value.kind() != Kind::Int && value.kind() != Kind::Uint) return false;
    return write(fmt::format(fmt::runtime(std::string("{:") + verb + '}'), *whole_number(value)));
  }

  bool hex(char verb, const Value& value) {
    return std::ranges::all_of(value.text(), [&](unsigned char byte) {
      return write(verb == 'x' ? fmt::format("{:02x}", byte) : fmt::format("{:02X}", byte));
    });
  }

  bool plain(const Value& value, int levels) {
    switch (value.kind()) {
      case Kind::Null: return write("null");
      case Kind::Type: return write(value.text());
      case Kind::Double: return plain_real(*value.as<double>());
      case Kind::List: return levels > 0 && plain_list(*value.as<List>(), levels - 1);
      case Kind::Map: return levels > 0 && plain_map(*value.as<Map>(), levels - 1);
      default: break;
    }
    const Value converted = call_function("string", {value}, budget_);
    return !failed(converted) && write(converted.text());
  }

  bool plain_real(double real) {
    if (std::isnan(real)) return write("NaN");
    if (std::isinf(real)) return write(real > 0 ? "Infinity" : "-Infinity");
    return write(fmt::format("{}", real));
  }

  bool plain_list(const List& items, int levels) {
    write("[");
    for (const Value& item : items) {
      if (!write(&item == items.data() ? "" : ", ") || !plain(item, levels)) return false;
    }
    return write("]");
  }

  bool plain_map(const Map& map, int levels) {
    Entries named;
    for (const Value& key : keys_of(map, budget_)) named.emplace_back(key, call_function("string", {key}, budget_));
    const Value sorted = sorted_by(std::move(named), budget_);
    const auto* keys = sorted.as<List>();
    if (keys == nullptr) return false;
    write("{");
    for (const Value& key : *keys) {
      if (!write(&key == keys->data() ? "" : ", ") || !plain(key, 0) || !write(": ")) return false;
      if (!plain(look_up(map, key, budget_).value_or(Value()), levels)) return false;
    }
    return write("}");
  }

  Budget& budget_;
};

// Removes a precision, such as `.3`, from the front of `rest`. Empty if malformed or above 100.
std::optional<int> take_precision(std::string_view& rest) {
  if (!rest.starts_with('.')) return 6;
  const std::string_view written = rest.substr(0, rest.find_first_not_of("0123456789", 1));
  rest.remove_prefix(written.size());
  const auto precision = read_number<int>(written.substr(1));
  return precision <= 100 ? precision : std::nullopt;
}

Value interpolate(const Call& call) {
  Interpolation result(call.budget);
  std::string_view rest = call.text(0);
  std::size_t used = 0;
  while (!rest.empty()) {
    const bool escaped = rest.starts_with("%%");
    const char first = rest.front();
    rest.remove_prefix(escaped ? 2 : 1);
    if (first != '%' || escaped) {
      result.text += first;
      continue;
    }
    const auto precision = take_precision(rest);
    if (!precision || rest.empty()) return invalid("format", call.text(0));
    if (used == call.list(1).size()) return error("too few arguments for the format '{}'", excerpt(call.text(0)));
    const Value& value = call.list(1)[used++];
    if (!result.clause(rest.front(), *precision, value))
      return error("%{} cannot format this {}", excerpt(first_character(rest)), type_name(value.kind()));
    rest.remove_prefix(1);
  }
  return std::move(result.text);
}

}  // namespace

void add_interpolation(Library& library) { library.add("<string>.format(list)", interpolate); }

}  // namespace berth::cel
