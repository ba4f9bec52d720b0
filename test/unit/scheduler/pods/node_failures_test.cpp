// Nodes that pass every filter, and still do not run a pod.

#include <algorithm>
#include <catch2/catch.hpp>
#include <random>

#include "test/support/gang_fixture.h"

namespace berth::test::node_failures_test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Kind = cache::NodeFailure::Kind;

const std::string unreachable = "'taints':[{'key':'node.kubernetes.io/unreachable','effect':'NoSchedule'}]";

// A gang of one pod, which takes a whole node and starts on `a`.
struct Failing : GangFixture {
  explicit Failing(const std::vector<NodeSketch>& sketches) : GangFixture(sketches) {
    open({set_of(1, whole)}, {.pod_sets = {{"main", {"a"}}}});
  }

  cache::NodeFailures::Verdict fail(Kind kind, const Name& node = "a", const Name& workload = "gang") {
    const auto verdict = nodes.note_failure({kind, node, {"default", workload}}, now);
    settle();
    return verdict;
  }
  void wait(Duration duration) {
    now += duration;
    settle();
  }
  std::string held() {
    std::vector<std::string> names;
    for (const auto& [pod, node] : nodes.gangs().placements_of({"default", "gang"}))
      names.push_back(nodes.cluster()[node].name.string());
    return joined(names);
  }
};

TEST_CASE("a place moves off a node that fails its pods") {
  struct Row {
    const char* name;
    Kind kind;
    int failures;
    std::string with_a_spare;
    std::string without;
  };
  const Row row = GENERATE(values<Row>({
      {"two crashes", Kind::Crash, 2, "a", "a"},
      {"three crashes", Kind::Crash, 3, "b", "a"},
      {"two refused bindings", Kind::Binding, 2, "a", "a"},
      {"three refused bindings", Kind::Binding, 3, "b", ""},
      {"a rejection", Kind::Rejection, 1, "b", ""},
      {"a breakdown", Kind::Breakdown, 1, "b", ""},
  }));
  CAPTURE(row.name);
  Failing roomy({{"a"}, {"b"}});
  Failing tight({{"a"}});
  for (int i = 0; i < row.failures; ++i) {
    CHECK(roomy.fail(row.kind).moves == (i + 1 == row.failures && row.with_a_spare == "b"));
    tight.fail(row.kind);
  }
  CHECK(roomy.held() == row.with_a_spare);
  CHECK(roomy.place(member("next", whole)) == row.with_a_spare);
  CHECK(tight.held() == row.without);
  CHECK(tight.place(member("next", whole)) == row.without);
}

TEST_CASE("a bar ends, and bars in a row double") {
  Failing world({{"a"}});
  for (const Duration length : {30s, 30s, 60s, 120s}) {
    CHECK(world.fail(Kind::Rejection).barred_until == world.now + length);
    CHECK(world.empty_nodes() == "a");
    world.wait(length - 1s);
    CHECK(world.held().empty());
    world.wait(1s);
    CHECK(world.held() == "a");
  }
  world.wait(11min);
  CHECK(world.fail(Kind::Rejection).barred_until == world.now + 30s);
}

TEST_CASE("a Workload stays barred if it is requeued for that, and not if it has found other nodes") {
  const bool has_a_spare = GENERATE(false, true);
  Failing world(has_a_spare ? std::vector<NodeSketch>{{"a"}, {"b"}} : std::vector<NodeSketch>{{"a"}});
  world.fail(Kind::Rejection);
  world.close();
  const auto plan = world.plan({set_of(has_a_spare ? 2 : 1, whole)});
  REQUIRE(plan.has_value() == has_a_spare);
  if (!plan) CHECK_THAT(plan.error().cause.message(), Contains("1 node(s) lately failed its pods"));
}

TEST_CASE("for a while, all pods take a node that has broken down only if they must") {
  GangFixture world({{"a"}, {"b"}});
  const std::string favourite = world.planned({set_of(1, whole)});
  const std::string other = favourite == "a" ? "b" : "a";
  world.nodes.note_failure({Kind::Rejection, favourite}, world.now);
  CHECK(world.planned({set_of(1, whole)}) == favourite);

  world.nodes.note_failure({Kind::Breakdown, favourite}, world.now);
  CHECK(world.planned({set_of(1, whole)}) == other);
  CHECK(world.planned({set_of(2, whole)}) == "a b");
  CHECK(world.place({.name = "1", .requests = cpu(2)}) == other);
  CHECK(world.place({.name = "2", .requests = cpu(2)}) == other);
  CHECK(world.place({.name = "3", .requests = cpu(2)}) == favourite);

  for (const char* pod : {"1", "2", "3"}) world.remove_pod(pod);
  world.now += 10min;
  world.settle();
  CHECK(world.planned({set_of(1, whole)}) == favourite);
}

TEST_CASE("a pod that is stranded on a node has lost its room") {
  Failing world({{"a"}, {"b"}});
  const auto go_down = [&] { world.add_node({.name = "a", .spec = unreachable}); };
  const auto terminate = [&] { world.add_pod(member("1", {.node = "a", .requests = cpu(4), .meta = terminating})); };
  world.add_pod(member("1", {.node = "a", .requests = cpu(4)}));
  const bool node_fails_first = GENERATE(false, true);
  node_fails_first ? go_down() : terminate();
  world.settle();
  CHECK(world.held() == "a");

  node_fails_first ? terminate() : go_down();
  world.settle();
  CHECK(world.held() == "b");

  world.add_node({.name = "a"});
  world.remove_pod("1");
  world.settle();
  CHECK(world.held() == "b");
  CHECK(world.empty_nodes() == "a");
}

TEST_CASE("whatever befalls its pods and nodes, a gang in subgroups ends up with just its own room") {
  const unsigned seed = GENERATE(range(0U, 150U)) + Catch::rngSeed();
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto below = [&](unsigned bound) { return random() % bound; };
  const auto any_node = [&] { return "n" + std::to_string(below(6)); };
  GangFixture world({{"n0"}, {"n1"}, {"n2"}, {"n3"}, {"n4"}, {"n5"}});
  const auto subgroups = [](std::size_t count) {
    Sets sets;
    for (std::size_t i = 0; i < count; ++i) {
      sets.push_back(set_of(2, {.requests = cpu(4), .labels = "'key':'?" + std::to_string(i) + "'"}));
      sets.back().name = "main/" + std::to_string(i);
      sets.back().subgroup_labels = {"key"};
    }
    return sets;
  };
  world.admit(subgroups(2));

  for (int step = 0; step < 40; ++step) {
    const std::string name = std::to_string(below(4));
    PodSketch pod = member(name, {.requests = cpu(4), .labels = "'key':'" + std::to_string(below(3)) + "'"});
    switch (below(9)) {
      case 0: world.add_node({.name = any_node(), .spec = unreachable}); break;
      case 1: world.add_node({.name = any_node()}); break;
      case 2: world.erase<api::Node>(any_node()); break;
      case 3: world.remove_pod(name); break;
      case 4:
        world.nodes.note_failure({static_cast<Kind>(below(4)), any_node(), {"default", "gang"}}, world.now);
        break;
      case 5: below(4) == 0 ? world.close() : world.open(subgroups(1 + below(2))); break;
      case 6: pod.meta = terminating; [[fallthrough]];
      case 7: pod.node = any_node(); [[fallthrough]];
      default:
        // A deletion is never taken back, so a live pod of that name is a new one.
        if (pod.meta != terminating) world.remove_pod(name);
        world.add_pod(pod);
    }
    world.now += 10s;
    if (below(2) == 0) world.settle();
  }

  for (const char* name : {"0", "1", "2", "3"}) world.remove_pod(name);
  for (int i = 0; i < 6; ++i) world.add_node({.name = "n" + std::to_string(i)});
  world.open(subgroups(2));
  world.now += 2h;
  world.settle();
  CHECK(world.nodes.gangs().placements_of({"default", "gang"}).size() == 4);
  CHECK(std::ranges::count(world.empty_nodes(), 'n') == 2);
  world.close();
  CHECK(world.nodes.gangs().all().empty());
  CHECK_FALSE(world.nodes.failures().next_expiry());
}

}  // namespace
}  // namespace berth::test::node_failures_test
