#include <catch2/catch.hpp>

#include "api/resources.h"

namespace berth::api::resources_test {
namespace {

TEST_CASE("an amount rounds up, and prints in its resource's customary suffixes") {
  struct Row {
    const char* resource;
    const char* text;
    Amount amount;
    const char* printed;
  };
  const Row row = GENERATE(values<Row>({
      {"cpu", "1.5", 1500, "1500m"},
      {"cpu", "100n", 1, "1m"},
      {"cpu", "9223372036854776", uncountable, "9223372036854775807m"},
      {"memory", "1024Mi", 1 << 30, "1Gi"},
      {"memory", "1500", 1500, "1500"},
      {"memory", "100m", 1, "1"},
      {"memory", "9Ei", uncountable, "9223372036854775807"},
      {"hugepages-2Mi", "4Mi", 4 << 20, "4Mi"},
      {"example.com/gpu", "1Ki", 1024, "1024"},
  }));
  CAPTURE(row.resource, row.text);
  CHECK(to_amount(row.resource, Quantity::parse(row.text).value()) == row.amount);
  CHECK(format_amount(row.resource, row.amount) == row.printed);
}

}  // namespace
}  // namespace berth::api::resources_test
