#include "base/cel/functions.h"
#include "base/quantity.h"

namespace berth::cel {
namespace {

// The argument is a quantity or an int.
Quantity amount(const Call& call, std::size_t i) {
  return call[i].kind() == Kind::Int ? Quantity::from_units(call.integer(i)) : *call[i].as<Quantity>();
}

bool is_whole(Quantity quantity) { return Quantity::from_units(quantity.units()) == quantity; }

int compare_amounts(Quantity left, Quantity right) { return left < right ? -1 : left > right ? 1 : 0; }

Value quantity_from_string(const Call& call) {
  const auto quantity = Quantity::parse(call.text(0));
  return quantity ? *quantity : invalid("quantity", call.text(0));
}

Value as_integer(const Call& call) {
  const Quantity quantity = amount(call, 0);
  return is_whole(quantity) ? quantity.units() : error("the quantity {} is no integer", quantity.format());
}

}  // namespace

void add_quantities(Library& library) {
  library.add("quantity(string)", quantity_from_string);
  library.add("isQuantity(string)",
              [](const Call& call) -> Value { return Quantity::parse(call.text(0)).has_value(); });
  library.add("sign(quantity)", [](const Call& call) -> Value { return compare_amounts(amount(call, 0), {}); });
  library.add("<quantity>.compareTo(quantity)",
              [](const Call& call) -> Value { return compare_amounts(amount(call, 0), amount(call, 1)); });
  library.add("<quantity>.isGreaterThan(quantity)",
              [](const Call& call) -> Value { return amount(call, 0) > amount(call, 1); });
  library.add("<quantity>.isLessThan(quantity)",
              [](const Call& call) -> Value { return amount(call, 0) < amount(call, 1); });
  for (const char* signature : {"<quantity>.add(quantity)", "<quantity>.add(int)"})
    library.add(signature, [](const Call& call) -> Value { return amount(call, 0) + amount(call, 1); });
  for (const char* signature : {"<quantity>.sub(quantity)", "<quantity>.sub(int)"}) {
    library.add(signature,
                [](const Call& call) -> Value { return amount(call, 0) + amount(call, 1) * Quantity::from_units(-1); });
  }
  library.add("<quantity>.isInteger()", [](const Call& call) -> Value { return is_whole(amount(call, 0)); });
  library.add("<quantity>.asInteger()", as_integer);
  library.add("<quantity>.asApproximateFloat()",
              [](const Call& call) -> Value { return amount(call, 0).approximately(); });
}

}  // namespace berth::cel
