#include <algorithm>
#include <catch2/catch.hpp>
#include <limits>

#include "api/kueue/conditions.h"
#include "scheduler/pods/pod_scheduler.h"
#include "test/support/gang_fixture.h"

namespace berth::test::gang_repair_test {
namespace {

using namespace std::chrono_literals;

PodSketch bound(const std::string& name, const std::string& node, const std::string& meta = "") {
  return member(name, {.node = node, .requests = cpu(4), .meta = meta});
}

TEST_CASE("a plan has a node for every pod, or there is none") {
  GangFixture world({{"a1", in_zone("a")}, {"b1", in_zone("b")}, {"b2", in_zone("b")}},
                    {{.name = "x", .node = "a1", .requests = cpu(1)}});
  const std::string ring = app("ring");
  struct Row {
    const char* name;
    Sets sets;
    std::string want;
  };
  const std::vector<Row> rows{
      {"packed", {set_of(3, {.requests = cpu(1)})}, "a1 a1 a1"},
      {"whole nodes", {set_of(2, whole)}, "b1 b2"},
      {"one too many", {set_of(3, whole)}, ""},
      {"largest first", {set_of(3, {.requests = cpu(1)}, "small"), set_of(2, whole)}, "a1 a1 a1 b1 b2"},
      {"a smaller pod has only one node",
       {set_of(1, {.requests = cpu(3)}),
        set_of(1, {.requests = cpu(2), .spec = "'nodeSelector':{" + in_zone("a") + "}"}, "tied"),
        set_of(1, whole, "big")},
       "a1 b1 b2"},
      {"apart from each other", {set_of(3, {.labels = ring, .spec = apart(pods_of("ring", host))})}, "a1 b1 b2"},
      {"too many to be apart", {set_of(4, {.labels = ring, .spec = apart(pods_of("ring", host))})}, ""},
      {"together, where all fit",
       {set_of(2, {.requests = cpu(3), .labels = ring, .spec = near(pods_of("ring", zone))})},
       "b1 b2"},
      {"following a smaller pod",
       {set_of(1, {.requests = cpu(2), .spec = near(pods_of("ring", host))}),
        set_of(1, {.requests = cpu(1), .labels = ring}, "leader")},
       "a1 a1"},
      {"spread allows only one more in b",
       {set_of(4, {.requests = cpu(2), .labels = ring, .spec = spread(pods_of("ring", zone))})},
       ""},
      {"more pods than can be counted", {set_of(std::numeric_limits<std::int32_t>::max(), {})}, ""},
  };
  for (const Row& row : rows) {
    CAPTURE(row.name);
    CHECK(world.planned(row.sets) == row.want);
    CHECK(world.fits({.requests = cpu(3)}) == "a1 b1 b2");
  }
}

TEST_CASE("the lack of room names its amounts, and keeps its cause when only they change") {
  GangFixture world({{"a"}, {.name = "shut", .spec = "'unschedulable':true"}},
                    {{.name = "x", .node = "a", .requests = cpu(1)}});
  const Sets sets{set_of(2, {.requests = cpu(2)})};
  const scheduler::FitError before = world.plan(sets).error();
  CHECK(before.cause.message() ==
        "pod set main: 1 of 2 pods fit on the nodes. For the next one, 0/2 nodes are available: "
        "1 Insufficient cpu, 1 node(s) were unschedulable. It needs 2 cpu, and the nodes that are short of it have at "
        "most 1 free.");
  CHECK(before.retry_on == (cache::ClusterEvent::NodeChanged | cache::ClusterEvent::RoomFreed));
  world.add_node({.name = "b", .allocatable = cpu(1)});
  CHECK(world.plan(sets).error().cause.message() != before.cause.message());
  CHECK(world.plan(sets).error().cause.is_same_as(before.cause));
}

TEST_CASE("a shape that a check narrowed, and that then lacked room, is remembered") {
  GangFixture world({{"a"}, {"full"}}, {{.name = "x", .node = "full", .requests = cpu(4)}});
  world.admit({set_of(1, whole)});
  world.open({set_of(1, {.requests = cpu(4), .spec = "'nodeSelector':{'" + host + "':'full'}"})});
  world.settle();
  world.close();
  CHECK(world.planned({set_of(1, whole)}).empty());
  world.remove_pod("x");
  CHECK(world.planned({set_of(1, whole)}) == "full");
}

TEST_CASE("room is held for a Workload's pods, and for their replacements") {
  GangFixture world({{"a"}, {"b"}});
  const Sets sets{set_of(2, whole)};
  world.admit(sets);
  world.open(sets);
  CHECK_FALSE(world.nodes.has_gangs_to_repair());
  CHECK(world.place({.name = "intruder", .requests = cpu(1)}).empty());
  const std::string first = world.place(member("1", whole));
  const std::string second = world.place(member("2", whole));
  REQUIRE(std::set{first, second} == std::set<std::string>{"a", "b"});

  SECTION("a replacement waits for its predecessor, and then takes its node") {
    world.add_pod(bound("1", first, terminating));
    world.add_pod(member("3", whole));
    CHECK(world.settle().pending_pods.back().reason == "WaitingForTerminatingPod");
    world.remove_pod("1");
    const auto bindings = world.settle().bindings;
    REQUIRE(bindings.size() == 1);
    CHECK(bindings[0].pod->meta.key.name.str() == "3");
  }
  SECTION("a pod that is reclaimable gives its room back") {
    world.remove_pod("1");
    CHECK(world.settle().bindings.empty());
    world.open({set_of(1, whole)});
    CHECK(world.settle().bindings.at(0).node.str() == first);
  }
  SECTION("once it is closed, its pods still count and no more are bound") {
    world.close();
    world.add_pod(member("3", {}));
    const auto decisions = world.settle();
    CHECK(decisions.bindings.empty());
    CHECK(decisions.pending_pods.at(0).reason == "WaitingForAdmission");
  }
  SECTION("its pods are no single pod's victims") {
    world.add_pod({.priority = 100, .requests = cpu(1)});
    CHECK(world.settle().evictions.empty());
  }
}

TEST_CASE("waiters hear of how a pod differs from the placeholder that it takes") {
  GangFixture world({{"a"}});
  world.admit({set_of(1, whole)});
  CHECK(world.place({.name = "waiter", .requests = cpu(2)}).empty());
  world.nodes.take_events();

  const bool smaller = GENERATE(false, true);
  world.add_pod(member("1", {.requests = cpu(smaller ? 1 : 4)}));
  // Only the cycle's first step, since admission would take the events.
  world.scheduler.cycle({}, [](const scheduler::Decisions& decisions) {
    CHECK(decisions.bindings.size() == 1);
    return false;
  });
  const cache::NodeEvents news = world.nodes.take_events();
  CHECK(world.settle().bindings.size() == (smaller ? 1 : 0));
  CHECK(news.events.intersects(cache::ClusterEvent::PodAdded));
  CHECK(news.nodes.size() == (smaller ? 1 : 0));
}

TEST_CASE("a stuck gang hears of pods that take their placeholders, and does not hold them up") {
  constexpr int count = 100;
  GangFixture world({{"a"}});
  world.admit({set_of(count, {})});
  const PodSketch follower{.spec = near(pods_of("leader", host))};
  world.open({{.name = "main", .pod = make_pod(member("", follower, "stuck")), .count = 1}}, {}, "stuck");
  world.add_pod(member("follower", follower, "stuck"));
  CHECK(world.settle().bindings.empty());

  for (int i = 1; i <= count; ++i)
    world.add_pod(member(std::to_string(i), {.labels = app(i == count ? "leader" : "other")}));
  std::size_t bound_in_one_step = 0;
  world.scheduler.cycle({}, [&](const scheduler::Decisions& decisions) {
    bound_in_one_step = decisions.bindings.size();
    return false;
  });
  CHECK(bound_in_one_step == count + 1);
}

TEST_CASE("lost room is planned again, ahead of a newcomer") {
  GangFixture world({{"a"}});
  world.admit({set_of(1, whole)});
  world.add_node({"spare"});
  world.settle();
  SECTION("node deleted") { world.nodes.remove_node("a"); }
  SECTION("node cordoned") { world.cordon("a"); }
  SECTION("node shrunk") { world.add_node({.name = "a", .allocatable = cpu(2)}); }
  SECTION("node taken by another scheduler") { world.add_pod({.name = "foreign", .node = "a", .requests = cpu(1)}); }
  CHECK(world.nodes.has_gangs_to_repair());
  CHECK(world.place({.name = "newcomer", .requests = cpu(4)}).empty());
  CHECK(world.place(member("1", whole)) == "spare");
}

TEST_CASE("a Workload that lacks room for too long is reported") {
  GangFixture world({{"a"}, {"b"}}, {bound("1", "a"), bound("2", "b")});
  world.open({set_of(2, whole)});
  world.cordon("b");
  world.settle();
  world.now += 1h;
  CHECK(world.settle().lost_rooms.empty());

  world.remove_pod("2");
  world.settle();
  world.now += world.config.scheduler.replan_timeout - 1s;
  world.add_node({.name = "tiny", .allocatable = cpu(1)});
  CHECK(world.settle().lost_rooms.empty());
  world.now += 1s;
  SECTION("still short") { CHECK_THAT(world.settle().lost_rooms.at(0).why, Catch::Contains("were unschedulable")); }
  SECTION("helped in time") {
    world.add_node({"c"});
    CHECK(world.settle().lost_rooms.empty());
    CHECK(world.empty_nodes().empty());
  }
}

TEST_CASE("a Workload stops evicting pods that another scheduler keeps putting back, until there is an input") {
  GangFixture world({{"a"}});
  world.admit({set_of(1, {.priority = 1, .requests = cpu(4)})});
  const auto evicts = [&](const std::string& name) {
    world.add_pod({.name = name, .node = "a", .requests = cpu(1)});
    return !world.settle().evictions.empty();
  };
  for (int round = 0; round < cache::PreemptionRounds::unconditional; ++round) {
    REQUIRE(evicts("foreign"));
    world.remove_pod("foreign");
    world.settle();
  }
  CHECK_FALSE(evicts("foreign"));
  world.add_node({.name = "tiny", .allocatable = cpu(1)});
  CHECK(world.settle().evictions.size() == 1);
}

TEST_CASE("a Workload is warned once for each node that it loses and cannot replace") {
  GangFixture world({{"a"}, {"b"}, {"c"}}, {bound("1", "a"), bound("2", "b")});
  world.open({set_of(2, whole)});
  const auto lose = [&](const char* node) {
    world.nodes.remove_node(node);
    return world.settle().warnings;
  };
  CHECK(lose("a").empty());

  auto warnings = lose("b");
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings.front().message, Catch::Contains("on node b,"));
  CHECK_THAT(warnings.front().message, Catch::Contains("requeued whole at 1970-01-01T00:01:00Z"));

  world.now += 10s;
  world.add_node({.name = "tiny", .allocatable = cpu(1)});
  warnings = lose("c");
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings.front().message, Catch::Contains("on nodes b, c,"));
  CHECK_THAT(warnings.front().message, Catch::Contains("requeued whole at 1970-01-01T00:01:00Z"));
}

TEST_CASE("a pod that a placeholder keeps off an empty node is told whose it is") {
  GangFixture world({{"a"}});
  world.admit({set_of(1, whole)});
  world.add_pod({.requests = cpu(1)});
  CHECK_THAT(world.settle().pending_pods.at(0).why->message(),
             Catch::Contains("Room on node a is kept for Workload default/gang"));
}

TEST_CASE("after a restart the oldest Workload is planned first, and none starts in part") {
  GangFixture world({{"a"}, {"b"}, {"c"}}, {member("young-1", whole, "young"), member("old-1", whole, "old")});
  world.open({set_of(2, whole)}, {}, "young", Time{2s});
  world.open({set_of(2, whole)}, {}, "old", Time{1s});
  const auto decisions = world.settle();
  REQUIRE(decisions.bindings.size() == 1);
  CHECK(decisions.bindings[0].pod->workload.str() == "old");
  CHECK(world.empty_nodes().empty());
  world.add_node({"d"});
  CHECK(world.settle().bindings.at(0).pod->workload.str() == "young");
}

TEST_CASE("a pod that is larger than its template has the pod set planned again") {
  GangFixture world({{"a"}, {"b"}});
  const Sets sets{set_of(2, {.requests = cpu(2)})};
  SECTION("there is room") {
    world.admit(sets);
    CHECK_FALSE(world.place(member("1", {.requests = cpu(3)})).empty());
    CHECK(world.fits({.requests = cpu(2)}).empty());
    CHECK_FALSE(world.place(member("2", {.requests = cpu(3)})).empty());
  }
  SECTION("there is none, and that is remembered") {
    world.add_pod({.name = "x", .node = "b", .requests = cpu(2)});
    world.admit(sets);
    CHECK(world.place(member("1", {.requests = cpu(3)})).empty());
    world.close();
    CHECK(world.planned(sets).empty());
    world.remove_pod("x");
    world.admit(sets);
    CHECK(world.fits({.requests = cpu(2)}).empty());
  }
}

TEST_CASE("the pods of a Workload without held room are placed and preempted one by one") {
  GangFixture world({{"a"}});
  world.nodes.open_gang({.workload = {"default", "gang"}, .placed = false});
  CHECK(world.place(member("1", whole)) == "a");
  world.add_pod(member("2", whole));
  CHECK(world.settle().pending_pods.at(0).reason == "Unschedulable");
  world.add_pod({.priority = 1, .requests = cpu(1)});
  CHECK(world.settle().evictions.size() == 1);
}

}  // namespace
}  // namespace berth::test::gang_repair_test
