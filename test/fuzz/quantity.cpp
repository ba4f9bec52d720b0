// Input: quantities, one a line.

#include "base/quantity.h"

#include <cmath>
#include <limits>
#include <sstream>
#include <string>

#include "test/fuzz/target.h"

namespace berth::fuzz {
namespace {

void check_against_libc(const std::string& text, Quantity quantity) {
  char* end = nullptr;
  constexpr auto largest = static_cast<double>(std::numeric_limits<std::int64_t>::max());
  const double want = std::clamp(std::strtod(text.c_str(), &end), -largest, largest);
  if (end != text.data() + text.size()) return;
  require(std::abs(quantity.approximately() - want) <= 1.1e-9 + std::abs(want) * 1e-14, "strtod agrees", text);
}

void check_alone(const std::string& text, Quantity quantity) {
  for (const auto suffixes : {Quantity::Suffixes::Decimal, Quantity::Suffixes::Binary}) {
    require(Quantity::parse(quantity.format(suffixes)) == quantity, "what is written reads back", text);
  }
  const Quantity rounded = Quantity::from_units(quantity.units());
  require(quantity < Quantity{} ? rounded <= quantity : rounded >= quantity, "units round away from zero", text);
  require(quantity * Quantity::from_units(1) == quantity, "times one changes nothing", text);
  check_against_libc(text, quantity);
}

void check_pair(Quantity left, Quantity right) {
  const Quantity zero;
  require(right < zero ? left + right <= left : left + right >= left, "a sum does not wrap");
  require((left < zero) == (right < zero) ? left * right >= zero : left * right <= zero, "a product does not wrap");
  require(left > right || left.millis() <= right.millis(), "rounding keeps the order");
}

}  // namespace

void check(std::string_view input) {
  Quantity previous;
  std::istringstream lines{std::string(input)};
  for (std::string line; std::getline(lines, line);) {
    const auto quantity = Quantity::parse(line);
    if (!quantity) continue;
    check_alone(line, *quantity);
    check_pair(previous, *quantity);
    previous = *quantity;
  }
}

}  // namespace berth::fuzz
