#include <algorithm>
#include <catch2/catch.hpp>
#include <functional>

#include "test/support/gang_fixture.h"

namespace berth::test::native_gang_test {
namespace {

using Catch::Contains;

const std::string in_ring = "'schedulingGroup':{'podGroupName':'ring'}";

std::string gang_of(int pods, const std::string& more = "") {
  return "'schedulingPolicy':{'gang':{'minCount':" + std::to_string(pods) + "}}" + more;
}

// Nodes a1, b1 and b2, in zones a and b. Each pod of the group takes a whole node.
struct Ring : GangFixture {
  Ring() : GangFixture({{"a1", in_zone("a")}, {"b1", in_zone("b")}, {"b2", in_zone("b")}}) {}

  void put_group(const std::string& spec) {
    put_json<api::PodGroup>("'namespace':'default','name':'ring'", "'spec':{" + spec + "}");
  }
  void add_ranks(int count, int priority = 0) {
    for (int i = 0; i < count; ++i)
      add_pod({.name = "rank-" + std::to_string(ranks++), .priority = priority, .requests = cpu(4), .spec = in_ring});
  }
  // The nodes that the next decisions bind pods to, sorted.
  std::string newly_bound() {
    last = settle();
    std::vector<std::string> names;
    for (const scheduler::Binding& binding : last.bindings) names.push_back(binding.node.string());
    std::ranges::sort(names);
    return joined(names);
  }

  int ranks = 0;
  scheduler::Decisions last;
};

TEST_CASE("a native gang starts whole or not at all") {
  struct Row {
    const char* name;
    std::string spec;
    int pods;
    std::string bound;
    const char* told = nullptr;
  };
  const std::string one_zone = ",'schedulingConstraints':{'topology':[{'key':'" + zone + "'}]}";
  const Row row = GENERATE_COPY(values<Row>({
      {"it fits", gang_of(3), 3, "a1 b1 b2"},
      {"its PodGroup is missing", "", 1, "", "PodGroup ring doesn't exist"},
      {"a pod is missing", gang_of(3), 2, "", "has 2 of the 3 pods"},
      {"a node is missing", gang_of(4), 4, "", "lacks room for the 4 pod(s) that must start together"},
      {"enough of its pods fit", gang_of(3), 4, "a1 b1 b2", "Insufficient cpu"},
      {"the basic policy", "'schedulingPolicy':{'basic':{}}", 4, "a1 b1 b2", "Insufficient cpu"},
      {"in one zone", gang_of(2, one_zone), 2, "b1 b2"},
      {"and so are the pods beyond its minimum", gang_of(2, one_zone), 3, "b1 b2", "lacks room for the 1 pod(s)"},
      {"no zone is large enough", gang_of(3, one_zone), 3, "", "allows to fit only 2 out of 3"},
  }));
  CAPTURE(row.name);
  Ring world;
  if (!row.spec.empty()) world.put_group(row.spec);
  world.add_ranks(row.pods);
  CHECK(world.newly_bound() == row.bound);
  REQUIRE(world.last.pending_pods.empty() == (row.told == nullptr));
  if (row.told != nullptr) CHECK_THAT(world.last.pending_pods.back().why->message(), Contains(row.told));
}

TEST_CASE_METHOD(Ring, "a native gang starts once the last thing that it lacks is there") {
  const std::vector<std::function<void()>> arrivals{[&] { put_group(gang_of(3)); }, [&] { add_ranks(1); },
                                                    [&] { remove_pod("tenant"); }};
  add_pod({.name = "tenant", .node = "a1", .requests = cpu(1)});
  add_ranks(2);
  const std::size_t first = GENERATE(0, 1, 2);
  for (std::size_t i = 0; i < arrivals.size(); ++i) {
    CHECK(newly_bound().empty());
    arrivals[(first + i) % arrivals.size()]();
  }
  CHECK(newly_bound() == "a1 b1 b2");

  remove_pod("rank-0");
  add_ranks(1);
  CHECK(newly_bound().size() == 2);
}

TEST_CASE_METHOD(Ring, "a native gang evicts only if it then starts, and keeps the room that this frees") {
  add_pod({.name = "low", .node = "a1", .requests = cpu(1)});
  add_pod({.name = "high", .node = "b1", .priority = 20, .requests = cpu(1)});
  put_group(gang_of(3));
  add_ranks(3, 10);
  CHECK(settle().evictions.empty());

  remove_pod("high");
  const auto evictions = settle().evictions;
  REQUIRE(evictions.size() == 1);
  CHECK(evictions[0].victim->meta.key.name == "low");
  add_pod({.name = "low", .node = "a1", .requests = cpu(1), .meta = terminating});
  add_pod({.name = "newcomer", .requests = cpu(1)});
  CHECK(newly_bound().empty());
  CHECK(last.evictions.empty());
  remove_pod("low");
  CHECK(newly_bound() == "a1 b1 b2");
}

TEST_CASE_METHOD(Ring, "a native gang may ask to be evicted whole") {
  const auto [mode, evicted] = GENERATE(
      table<std::string, std::size_t>({{"{'single':{}}", 1}, {"{'all':{}}", 3}, {"'Pod'", 1}, {"'PodGroup'", 3}}));
  put_group(gang_of(3, ",'disruptionMode':" + mode));
  add_ranks(3);
  REQUIRE(newly_bound() == "a1 b1 b2");
  add_pod({.name = "urgent", .priority = 10, .requests = cpu(1)});
  CHECK(settle().evictions.size() == evicted);
}

TEST_CASE_METHOD(Ring, "queued pods that are in a native gang wait for each other in their held places") {
  put_group(gang_of(2));
  admit({set_of(2, whole)});
  add_pod(member("1", {.requests = cpu(4), .spec = in_ring}));
  CHECK(newly_bound().empty());
  add_pod(member("2", {.requests = cpu(4), .spec = in_ring}));
  CHECK(settle().bindings.size() == 2);
}

}  // namespace
}  // namespace berth::test::native_gang_test
