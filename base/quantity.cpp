#include "base/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace berth {
namespace {

using Wide = __int128;

constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
constexpr Wide nanos_per_unit = 1'000'000'000;
constexpr Wide nanos_per_milli = 1'000'000;
constexpr Wide most_nanos = largest * nanos_per_unit;

constexpr std::array<std::string_view, 10> decimal_suffixes{"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
constexpr std::array<std::string_view, 7> binary_suffixes{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

// By magnitudes, since on arm64 the signed check needs a function that libgcc lacks.
Wide saturating_product(Wide left, Wide right) {
  using Magnitude = unsigned __int128;
  const auto magnitude = [](Wide value) {
    return value < 0 ? -static_cast<Magnitude>(value) : static_cast<Magnitude>(value);
  };
  Magnitude product = 0;
  const bool saturates = __builtin_mul_overflow(magnitude(left), magnitude(right), &product) || product > most_nanos;
  const Wide size = saturates ? most_nanos : static_cast<Wide>(product);
  return (left < 0) == (right < 0) ? size : -size;
}

Wide divide_away_from_zero(Wide value, Wide divisor) {
  return (value + (value < 0 ? 1 - divisor : divisor - 1)) / divisor;
}

// A suffix stands for 10^tens × 1024^kibis.
struct Scale {
  std::int64_t tens = 0;
  std::int64_t kibis = 0;
};

std::optional<Scale> parse_suffix(std::string_view suffix) {
  if (const auto* found = std::ranges::find(decimal_suffixes, suffix); found != decimal_suffixes.end()) {
    return Scale{.tens = 3 * (found - decimal_suffixes.begin()) - 9};
  }
  if (const auto* found = std::ranges::find(binary_suffixes, suffix); found != binary_suffixes.end()) {
    return Scale{.kibis = found - binary_suffixes.begin()};
  }
  if (!suffix.starts_with('e') && !suffix.starts_with('E')) return std::nullopt;
  suffix.remove_prefix(suffix.substr(1).starts_with('+') && !suffix.contains('-') ? 2 : 1);
  std::int32_t exponent = 0;
  const auto [end, error] = std::from_chars(suffix.begin(), suffix.end(), exponent);
  if (error != std::errc{} || end != suffix.end()) return std::nullopt;
  return Scale{.tens = exponent};
}

// Long multiplication, so that a binary suffix loses nothing however many digits precede it.
void multiply_by_1024(std::string& digits) {
  int carry = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    carry += (*digit - '0') * 1024;
    *digit = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  if (carry > 0) digits.insert(0, std::to_string(carry));
}

// digits × 10^shift, rounded up.
Wide shifted(std::string_view digits, std::int64_t shift) {
  const auto kept =
      static_cast<std::size_t>(std::clamp<std::int64_t>(std::ssize(digits) + shift, 0, std::ssize(digits)));
  Wide value = 0;
  for (const char digit : digits.substr(0, kept)) value = std::min(value * 10 + (digit - '0'), most_nanos);
  for (; shift > 0 && value != 0 && value < most_nanos; --shift) value *= 10;
  return digits.find_first_not_of('0', kept) == std::string_view::npos ? value : value + 1;
}

}  // namespace

Quantity Quantity::from_nanos(Wide nanos) {
  Quantity quantity;
  quantity.nanos_ = std::clamp(nanos, -most_nanos, most_nanos);
  return quantity;
}

Quantity Quantity::from_units(Wide units) { return from_nanos(saturating_product(units, nanos_per_unit)); }

Quantity Quantity::from_millis(Wide millis) { return from_nanos(saturating_product(millis, nanos_per_milli)); }

Quantity Quantity::from_double(double units) {
  if (std::isnan(units)) return {};
  const auto limit = static_cast<double>(largest);
  return from_nanos(
      static_cast<Wide>(std::round(std::clamp(units, -limit, limit) * static_cast<double>(nanos_per_unit))));
}

std::optional<Quantity> Quantity::parse(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  const auto scale = parse_suffix(text.substr(number.size()));
  const std::size_t point = number.find('.');
  if (!scale || point != number.rfind('.')) return std::nullopt;

  std::string digits(number);
  std::int64_t decimals = 0;
  if (point != std::string_view::npos) {
    digits.erase(point, 1);
    decimals = static_cast<std::int64_t>(digits.size() - point);
  }
  for (std::int64_t step = 0; step < scale->kibis; ++step) multiply_by_1024(digits);
  const Wide nanos = shifted(digits, scale->tens + 9 - decimals);
  return from_nanos(negative ? -nanos : nanos);
}

std::int64_t Quantity::units() const {
  return static_cast<std::int64_t>(divide_away_from_zero(nanos_, nanos_per_unit));
}

std::int64_t Quantity::millis() const {
  return static_cast<std::int64_t>(std::clamp<Wide>(divide_away_from_zero(nanos_, nanos_per_milli), -largest, largest));
}

double Quantity::approximately() const { return static_cast<double>(nanos_) / static_cast<double>(nanos_per_unit); }

std::string Quantity::format(Suffixes suffixes) const {
  if (nanos_ == 0) return "0";
  const bool binary = suffixes == Suffixes::Binary && nanos_ % (1024 * nanos_per_unit) == 0;
  const Wide step = binary ? 1024 : 1000;
  const std::size_t last = (binary ? binary_suffixes.size() : decimal_suffixes.size()) - 1;
  Wide value = binary ? nanos_ / nanos_per_unit : nanos_;
  std::size_t suffix = 0;
  for (; suffix < last && value % step == 0; ++suffix) value /= step;
  return fmt::format("{}{}", value, binary ? binary_suffixes.at(suffix) : decimal_suffixes.at(suffix));
}

Quantity& Quantity::operator+=(Quantity other) { return *this = from_nanos(nanos_ + other.nanos_); }

Quantity operator*(Quantity left, Quantity right) {
  // Whole and fractional parts apart, since the product of two nano counts can pass 128 bits.
  const Wide by_whole = saturating_product(left.nanos_, right.nanos_ / nanos_per_unit);
  const Wide by_fraction = divide_away_from_zero(left.nanos_ * (right.nanos_ % nanos_per_unit), nanos_per_unit);
  return Quantity::from_nanos(by_whole + by_fraction);
}

}  // namespace berth
