#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace berth {

// A Kubernetes amount, exact to nine decimals. Every operation saturates at ±(2^63 - 1) instead of wrapping.
class Quantity {
 public:
  enum class Suffixes : std::uint8_t { Decimal, Binary };

  constexpr Quantity() = default;
  static Quantity from_units(__int128 units);
  static Quantity from_millis(__int128 millis);
  // The nearest one. Not a number counts as zero.
  static Quantity from_double(double units);
  // Digits beyond the ninth decimal round away from zero. Empty when malformed.
  static std::optional<Quantity> parse(std::string_view text);

  // Both round away from zero.
  std::int64_t units() const;
  std::int64_t millis() const;
  double approximately() const;

  // Uses the largest suffix that needs no fraction. `Binary` falls back on decimal suffixes where none of its own fits.
  std::string format(Suffixes suffixes = Suffixes::Decimal) const;

  Quantity& operator+=(Quantity other);
  friend Quantity operator+(Quantity left, Quantity right) { return left += right; }
  friend Quantity operator*(Quantity left, Quantity right);
  auto operator<=>(const Quantity&) const = default;

 private:
  static Quantity from_nanos(__int128 nanos);

  __int128 nanos_ = 0;
};

}  // namespace berth
