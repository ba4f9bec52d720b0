#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/cel/functions.h"
#include "base/cel/value.h"

namespace berth::cel {

// Never leaves Program::compile.
class SyntaxError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The comments list a node's operands.
enum class Form : std::uint8_t {
  Literal,
  Variable,
  Call,           // The receiver, if any, and the arguments.
  Index,          // Container and key. `a.b` is `a['b']`.
  OptionalIndex,  // The same, for `a.?b` and `a[?b]`.
  Has,            // The same.
  List,           // The items.
  Map,            // Keys and values by turns.
  And,            // Two or more, so that a long chain is not deep.
  Or,             // The same.
  Choice,         // Condition, then and else.
  OrOptional,     // Optional and fallback.
  OrValue,        // The same.
  Bind,           // Value and body.
  OptMap,         // Optional and body.
  OptFlatMap,     // The same.
  All,            // Range and condition.
  Exists,         // The same.
  ExistsOne,      // The same.
  Filter,         // The same.
  SortBy,         // Range and sort key.
  ToList,         // Range, a filter if any, and the transform.
  ToMap,          // The same.
  ToEntries,      // The same.
};

struct Node {
  Form form = Form::Literal;
  Value literal;
  // Of a variable or a function. A leading dot marks a method, or a variable that no macro can hide.
  std::string name;
  std::vector<Node> operands;
  // The variables that a macro declares.
  std::vector<std::string> declared;
  std::span<const Overload> overloads;
  // A call's pattern, where that is a literal.
  std::shared_ptr<const Pattern> pattern;
  // Written as `a.b` or `a.?b`.
  bool is_field = false;
  // An item or a map's value that is written with `?`, and so is left out when empty.
  bool is_optional_entry = false;
  int height = 1;
};

// Throws SyntaxError.
Node parse(std::string_view expression);

// Gives a call that is a macro its own form, and leaves any other alone. False if a macro is misused.
bool expand_macro(Node& call);

}  // namespace berth::cel
