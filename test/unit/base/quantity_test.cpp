#include <catch2/catch.hpp>
#include <random>
#include <string_view>

#include "api/resources.h"
#include "base/json.h"
#include "base/quantity.h"

namespace berth::quantity_test {
namespace {

using Suffixes = Quantity::Suffixes;

constexpr const char* largest = "9223372036854775807";

Quantity quantity(std::string_view text) { return Quantity::parse(text).value(); }

struct Spelling {
  const char* text;
  const char* want;
};

TEST_CASE("a quantity is parsed exactly") {
  const Spelling row = GENERATE(values<Spelling>({
      {"1.5", "1500m"},
      {".5", "500m"},
      {"5.", "5"},
      {"+1", "1"},
      {"-0.25", "-250m"},
      {"0.5Ki", "512"},
      {"1.5Gi", "1610612736"},
      {"1000M", "1G"},
      {"Gi", "0"},
      {"1E", "1E"},
      {"1E3", "1k"},
      {"12e+6", "12M"},
      {"15e-1", "1500m"},
      {"9007199254740993", "9007199254740993"},
      {"0.0000000001", "1n"},
      {"-1.0000000001", "-1000000001n"},
      {"1e-2000000000", "1n"},
      {"0e2000000000", "0"},
      {"0.000000000000000000867361737988403547205962240695953369140625Ei", "1"},
      {"9223372036854775806", "9223372036854775806"},
      {"9223372036854775808", largest},
      {"9223372036854775807.5", largest},
      {"8Ei", largest},
      {"1e2000000000", largest},
      {"-9Ei", "-9223372036854775807"},
  }));
  CAPTURE(row.text);
  CHECK(quantity(row.text).format() == row.want);
}

TEST_CASE("a malformed quantity is refused") {
  const char* text =
      GENERATE("", "1K", "1ki", "1 Gi", " 1", "1e3m", "1e", "1e+-3", "1.2.3", "--1", "1GiB", "0x10", "NaN");
  CAPTURE(text);
  CHECK_FALSE(Quantity::parse(text));
}

TEST_CASE("arithmetic on quantities is exact, and saturates") {
  struct Row {
    const char* left;
    const char* right;
    const char* sum;
    const char* product;
  };
  const Row row = GENERATE(values<Row>({
      {"0.1", "0.2", "300m", "20m"},
      {"-3", "1.5", "-1500m", "-4500m"},
      {"1n", "1n", "2n", "1n"},
      {"9223372036854775806", "1", largest, "9223372036854775806"},
      {largest, largest, largest, largest},
      {largest, "500m", largest, "4611686018427387903500m"},
      {"8Ei", "-8Ei", "0", "-9223372036854775807"},
      {"-8Ei", "-8Ei", "-9223372036854775807", largest},
      {"4Gi", "4Gi", "8589934592", largest},
  }));
  CAPTURE(row.left, row.right);
  CHECK((quantity(row.left) + quantity(row.right)).format() == row.sum);
  CHECK((quantity(row.left) * quantity(row.right)).format() == row.product);
  CHECK((quantity(row.right) * quantity(row.left)).format() == row.product);
}

// Of every magnitude, and often a round number.
std::int64_t any_integer(std::mt19937_64& random) {
  const auto value = static_cast<std::int64_t>((random() >> 1U) >> (random() % 63) >> 10U << (random() % 11));
  return random() % 2 == 0 ? value : -value;
}

TEST_CASE("any quantity is parsed as it was printed, and agrees with wider integers") {
  const unsigned seed = GENERATE(range(0U, 500U));
  CAPTURE(seed);
  std::mt19937_64 random(seed);
  const api::Total left = any_integer(random);
  const api::Total right = any_integer(random);
  const Quantity whole = Quantity::from_units(left);
  for (const Quantity value : {whole, Quantity::from_millis(right), whole * quantity("1n")}) {
    CHECK(Quantity::parse(value.format(Suffixes::Decimal)) == value);
    CHECK(Quantity::parse(value.format(Suffixes::Binary)) == value);
  }
  CHECK((whole + Quantity::from_units(right)).units() == api::saturate(left + right));
  CHECK((whole * Quantity::from_units(right)).units() == api::saturate(left * right));
}

TEST_CASE("a quantity may be a JSON number") {
  const Spelling row = GENERATE(values<Spelling>({
      {"2", "2"},
      {"1.5", "1500m"},
      {"0.1", "100m"},
      {"0.07", "70m"},
      {"1e3", "1k"},
      {"18446744073709551615", largest},
  }));
  CAPTURE(row.text);
  CHECK(JsonParser().parse(row.text).quantity().format() == row.want);
}

}  // namespace
}  // namespace berth::quantity_test
