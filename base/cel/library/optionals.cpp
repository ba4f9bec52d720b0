// `or`, `orValue`, `optMap` and `optFlatMap` are the evaluator's, since each may skip an argument.

#include "base/cel/functions.h"

namespace berth::cel {
namespace {

bool is_zero(const Value& value, Budget& budget) {
  switch (value.kind()) {
    case Kind::Null:
    case Kind::String:
    case Kind::Bytes: return value.text().empty();
    case Kind::Bool: return is(value, false);
    case Kind::List: return value.as<List>()->empty();
    case Kind::Map: return keys_of(*value.as<Map>(), budget).empty();
    case Kind::Duration: return value.nanos() == 0;
    case Kind::Timestamp: return equal(value, call_function("timestamp", {"0001-01-01T00:00:00Z"}, budget), budget);
    default: return real_number(value) == 0.0;
  }
}

Value unwrap(const Call& call) {
  if (!call.budget.spend(call.list(0).size())) return {};
  List contents;
  for (const Value& item : call.list(0)) {
    if (item.kind() != Kind::Optional) return no_overload(call);
    if (item.content() != nullptr) contents.push_back(*item.content());
  }
  return contents;
}

}  // namespace

void add_optionals(Library& library) {
  library.add("optional.none()", [](const Call& /*call*/) { return Value::none(); });
  library.add("optional.of(any)", [](const Call& call) { return Value::some(call[0]); });
  library.add("optional.ofNonZeroValue(any)",
              [](const Call& call) { return is_zero(call[0], call.budget) ? Value::none() : Value::some(call[0]); });
  library.add("<optional>.hasValue()", [](const Call& call) -> Value { return call[0].content() != nullptr; });
  library.add("<optional>.value()", [](const Call& call) {
    return call[0].content() != nullptr ? *call[0].content() : error("value() of an empty optional");
  });
  library.add("<list>.first()", [](const Call& call) {
    return call.list(0).empty() ? Value::none() : Value::some(call.list(0).front());
  });
  library.add("<list>.last()",
              [](const Call& call) { return call.list(0).empty() ? Value::none() : Value::some(call.list(0).back()); });
  library.add("optional.unwrap(list)", unwrap);
  library.add("<list>.unwrapOpt()", unwrap);
}

}  // namespace berth::cel
