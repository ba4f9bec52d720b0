#pragma once

// Operators, functions and methods. patterns.cpp and each source in library/ define those of one subject.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/cel/common.h"
#include "base/cel/limits.h"
#include "base/cel/value.h"

namespace berth::cel {

struct Pattern;

inline constexpr std::size_t most_arguments = 4;

// The arguments are of the kinds that the overload declares, and none is an error. A receiver is the first.
// The text of the arguments and of the result is paid for. A function that does more than pass over those pays for it.
struct Call {
  std::string_view name;
  std::span<const Value> arguments;
  Budget& budget;
  // Null unless the pattern is a literal.
  const Pattern* pattern = nullptr;

  const Value& operator[](std::size_t i) const { return arguments[i]; }
  bool has(std::size_t i) const { return i < arguments.size(); }
  std::string_view text(std::size_t i) const { return arguments[i].text(); }
  std::int64_t integer(std::size_t i) const { return *arguments[i].as<std::int64_t>(); }
  const List& list(std::size_t i) const { return *arguments[i].as<List>(); }
};

using Function = Value (*)(const Call&);

struct Overload {
  // An empty parameter takes any kind.
  std::vector<std::optional<Kind>> parameters;
  Function function;
};

class Library {
 public:
  // A signature reads `size(list)` or `<string>.split(string, int?)`. `any` takes every kind, and a parameter with `?`
  // may be left out. The first overload that fits is called.
  void add(std::string_view signature, Function function);
  std::span<const Overload> find(std::string_view name) const;

 private:
  std::map<std::string, std::vector<Overload>, std::less<>> by_name_;
};

// A method's name starts with a dot. Empty for an unknown name.
std::span<const Overload> overloads_of(std::string_view name);
Value apply_overload(std::span<const Overload> overloads, const Call& call);
Value no_overload(const Call& call);

void add_operators(Library& library);
void add_conversions(Library& library);
void add_optionals(Library& library);
void add_strings(Library& library);
void add_interpolation(Library& library);
void add_patterns(Library& library);
void add_lists(Library& library);
void add_quantities(Library& library);
void add_versions(Library& library);
void add_times(Library& library);
void add_addresses(Library& library);
void add_urls(Library& library);
void add_formats(Library& library);

// Calls the function that an expression would.
Value call_function(std::string_view name, const List& arguments, Budget& budget);
// The first of each pair, in the order of the second.
Value sorted_by(Entries entries, Budget& budget);

}  // namespace berth::cel
