// A topologyAssignment on its way to the API server and back.

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>
#include <random>

#include "api/kueue/conditions.h"
#include "api/kueue/encode.h"

namespace berth::test::encode_topology_test {
namespace {

using api::TopologyAssignment;

TopologyAssignment decoded(const std::string& text) { return TopologyAssignment::decode(JsonParser().parse(text)); }

TEST_CASE("what the domains have in common is written once") {
  const TopologyAssignment assignment{{"block", "rack"}, {{{"east", "r-1-a"}, 2}, {{"east", "r-20-a"}, 2}}};
  CHECK(encode_topology(assignment) == nlohmann::json::parse(R"({"levels": ["block", "rack"], "slices": [{
      "domainCount": 2, "podCounts": {"universal": 2},
      "valuesPerLevel": [{"universal": "east"}, {"individual": {"prefix": "r-", "suffix": "-a", "roots": ["1", "20"]}}]}]})"));
}

// With two letters, one value is often the start or the end of another.
TEST_CASE("an assignment reads back as it was written") {
  const unsigned seed = GENERATE(range(Catch::rngSeed(), Catch::rngSeed() + 300));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto word = [&] {
    std::string text;
    for (auto length = random() % 4; length > 0; --length) text += "ab"[random() % 2];
    return Name(text);
  };
  TopologyAssignment assignment{.levels = {"block", "rack"}};
  for (auto pods = 1 + (random() % 5); pods > 0; --pods) assignment.append({word(), word()});
  CHECK(decoded(encode_topology(assignment).dump()) == assignment);
}

TEST_CASE("a domain count that the lists do not bear out costs nothing") {
  CHECK(decoded(R"({"levels": ["a", "b"], "slices": [{"domainCount": 2147483647, "podCounts": {"universal": 3},
                    "valuesPerLevel": [{"universal": "x"}]}]})") == TopologyAssignment{{"a", "b"}, {{{"x", ""}, 3}}});
}

}  // namespace
}  // namespace berth::test::encode_topology_test
