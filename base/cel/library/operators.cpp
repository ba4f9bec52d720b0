#include <algorithm>
#include <limits>

#include "base/cel/functions.h"

namespace berth::cel {
namespace {

template <typename Integer>
Value integer_arithmetic(const Call& call) {
  const Integer left = *call[0].as<Integer>();
  const Integer right = *call[1].as<Integer>();
  Integer result = 0;
  bool overflows = false;
  switch (call.name.front()) {
    case '+': overflows = __builtin_add_overflow(left, right, &result); break;
    case '-': overflows = __builtin_sub_overflow(left, right, &result); break;
    case '*': overflows = __builtin_mul_overflow(left, right, &result); break;
    default:
      if (right == 0) return error("{} by zero", call.name == "/" ? "division" : "modulus");
      overflows = static_cast<__int128>(left) / right > std::numeric_limits<Integer>::max();
      if (!overflows) result = call.name == "/" ? left / right : left % right;
  }
  return overflows ? error("integer overflow: {} {} {}", left, call.name, right) : result;
}

Value real_arithmetic(const Call& call) {
  const double left = *call[0].as<double>();
  const double right = *call[1].as<double>();
  switch (call.name.front()) {
    case '+': return left + right;
    case '-': return left - right;
    case '*': return left * right;
    default: return left / right;
  }
}

Value negate_integer(const Call& call) {
  return call.integer(0) == INT64_MIN ? error("integer overflow: -({})", call.integer(0)) : -call.integer(0);
}

Value concatenate_texts(const Call& call) { return {call[0].kind(), std::string(call.text(0)).append(call.text(1))}; }

Value concatenate_lists(const Call& call) {
  if (!call.budget.spend(call.list(0).size() + call.list(1).size())) return {};
  List items = call.list(0);
  items.insert(items.end(), call.list(1).begin(), call.list(1).end());
  return items;
}

// Kubernetes' own types refuse to meet another type, but only on the left of `==`, and not against null.
Value equals(const Call& call) {
  const Kind left = call[0].kind();
  const bool strict = left == Kind::Quantity || left == Kind::Version || left == Kind::Url || left == Kind::Ip ||
                      left == Kind::Cidr || left == Kind::Format;
  if (strict && call[1].kind() != left && call[1].kind() != Kind::Null) return no_overload(call);
  return equal(call[0], call[1], call.budget);
}

Value relation(const Call& call) {
  const auto ordering = order(call[0], call[1]);
  if (!ordering) return no_overload(call);
  if (*ordering == std::partial_ordering::unordered) return error("NaN has no order");
  if (*ordering == 0) return call.name.ends_with('=');
  return (*ordering < 0) == call.name.starts_with('<');
}

Value in_list(const Call& call) {
  return std::ranges::any_of(call.list(1), [&](const Value& item) { return equal(call[0], item, call.budget); });
}

}  // namespace

void add_operators(Library& library) {
  for (const std::string symbol : {"+", "-", "*", "/", "%"}) {
    library.add(symbol + "(int, int)", integer_arithmetic<std::int64_t>);
    library.add(symbol + "(uint, uint)", integer_arithmetic<std::uint64_t>);
    if (symbol != "%") library.add(symbol + "(double, double)", real_arithmetic);
  }
  library.add("+(string, string)", concatenate_texts);
  library.add("+(bytes, bytes)", concatenate_texts);
  library.add("+(list, list)", concatenate_lists);
  library.add("-(int)", negate_integer);
  library.add("-(double)", [](const Call& call) -> Value { return -*call[0].as<double>(); });
  library.add("!(bool)", [](const Call& call) -> Value { return is(call[0], false); });
  library.add("==(any, any)", equals);
  library.add("!=(any, any)", [](const Call& call) -> Value { return !equal(call[0], call[1], call.budget); });
  for (const std::string symbol : {"<", "<=", ">", ">="}) library.add(symbol + "(any, any)", relation);
  library.add("in(any, list)", in_list);
  library.add("in(any, map)", [](const Call& call) -> Value { return call[1].as<Map>()->contains(call[0]); });
}

}  // namespace berth::cel
