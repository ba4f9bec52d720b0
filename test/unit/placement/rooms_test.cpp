#include <algorithm>
#include <catch2/catch.hpp>
#include <limits>

#include "api/kueue/conditions.h"
#include "scheduler/pods/pod_scheduler.h"
#include "test/unit/placement/site.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

PodSketch bound(const std::string& name, const std::string& node, const std::string& meta = "") {
  return member(name, {.node = node, .requests = cpu(4), .meta = meta});
}

TEST_CASE("a plan has a node for every pod, or there is none") {
  Site site({{"a1", in_zone("a")}, {"b1", in_zone("b")}, {"b2", in_zone("b")}},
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
    CHECK(site.planned(row.sets) == row.want);
    CHECK(site.fits({.requests = cpu(3)}) == "a1 b1 b2");
  }
}

TEST_CASE("the lack of room names its amounts, and keeps its cause when only they change") {
  Site site({{"a"}, {.name = "shut", .spec = "'unschedulable':true"}},
            {{.name = "x", .node = "a", .requests = cpu(1)}});
  const Sets sets{set_of(2, {.requests = cpu(2)})};
  const scheduler::FitError before = site.plan(sets).error();
  CHECK(before.cause.message() ==
        "pod set main: 1 of 2 pods fit on the nodes. For the next one, 0/2 nodes are available: "
        "1 Insufficient cpu, 1 node(s) were unschedulable. It needs 2 cpu, and the nodes that are short of it have at "
        "most 1 free.");
  CHECK(before.retry_on == (cache::ClusterEvent::NodeChanged | cache::ClusterEvent::RoomFreed));
  site.add_node({.name = "b", .allocatable = cpu(1)});
  CHECK(site.plan(sets).error().cause.message() != before.cause.message());
  CHECK(site.plan(sets).error().cause.is_same_as(before.cause));
}

TEST_CASE("a shape that a check narrowed, and that then lacked room, is remembered") {
  Site site({{"a"}, {"full"}}, {{.name = "x", .node = "full", .requests = cpu(4)}});
  site.admit({set_of(1, whole)});
  site.open({set_of(1, {.requests = cpu(4), .spec = "'nodeSelector':{'" + host + "':'full'}"})});
  site.settle();
  site.close();
  CHECK(site.planned({set_of(1, whole)}).empty());
  site.remove_pod("x");
  CHECK(site.planned({set_of(1, whole)}) == "full");
}

TEST_CASE("room is held for a Workload's pods, and for their replacements") {
  Site site({{"a"}, {"b"}});
  const Sets sets{set_of(2, whole)};
  site.admit(sets);
  site.open(sets);
  CHECK_FALSE(site.state.has_gangs_to_repair());
  CHECK(site.place({.name = "intruder", .requests = cpu(1)}).empty());
  const std::string first = site.place(member("1", whole));
  const std::string second = site.place(member("2", whole));
  REQUIRE(std::set{first, second} == std::set<std::string>{"a", "b"});

  SECTION("a replacement waits for its predecessor, and then takes its node") {
    site.add_pod(bound("1", first, terminating));
    site.add_pod(member("3", whole));
    CHECK(site.settle().pending_pods.back().reason == "WaitingForTerminatingPod");
    site.remove_pod("1");
    const auto bindings = site.settle().bindings;
    REQUIRE(bindings.size() == 1);
    CHECK(bindings[0].pod->meta.key.name.str() == "3");
  }
  SECTION("a pod that is reclaimable gives its room back") {
    site.remove_pod("1");
    CHECK(site.settle().bindings.empty());
    site.open({set_of(1, whole)});
    CHECK(site.settle().bindings.at(0).node.str() == first);
  }
  SECTION("once it is closed, its pods still count and no more are bound") {
    site.close();
    site.add_pod(member("3", {}));
    const auto decisions = site.settle();
    CHECK(decisions.bindings.empty());
    CHECK(decisions.pending_pods.at(0).reason == "WaitingForAdmission");
  }
  SECTION("its pods are no single pod's victims") {
    site.add_pod({.priority = 100, .requests = cpu(1)});
    CHECK(site.settle().evictions.empty());
  }
}

TEST_CASE("waiters hear of how a pod differs from the place that it takes") {
  Site site({{"a"}});
  site.admit({set_of(1, whole)});
  CHECK(site.place({.name = "waiter", .requests = cpu(2)}).empty());
  site.state.take_events();

  const bool smaller = GENERATE(false, true);
  site.add_pod(member("1", {.requests = cpu(smaller ? 1 : 4)}));
  // Only the cycle's first step, since admission would take the events.
  site.scheduler.cycle({}, [](const scheduler::Decisions& decisions) {
    CHECK(decisions.bindings.size() == 1);
    return false;
  });
  const cache::NodeEvents news = site.state.take_events();
  CHECK(site.settle().bindings.size() == (smaller ? 1 : 0));
  CHECK(news.events.intersects(cache::ClusterEvent::PodAdded));
  CHECK(news.nodes.size() == (smaller ? 1 : 0));
}

TEST_CASE("a stuck gang hears of pods that take their places, and does not hold them up") {
  constexpr int count = 100;
  Site site({{"a"}});
  site.admit({set_of(count, {})});
  const PodSketch follower{.spec = near(pods_of("leader", host))};
  site.open({{"main", make_pod(member("", follower, "stuck")), 1, nullptr}}, {}, "stuck");
  site.add_pod(member("follower", follower, "stuck"));
  CHECK(site.settle().bindings.empty());

  for (int i = 1; i <= count; ++i)
    site.add_pod(member(std::to_string(i), {.labels = app(i == count ? "leader" : "other")}));
  std::size_t bound_in_one_step = 0;
  site.scheduler.cycle({}, [&](const scheduler::Decisions& decisions) {
    bound_in_one_step = decisions.bindings.size();
    return false;
  });
  CHECK(bound_in_one_step == count + 1);
}

TEST_CASE("lost room is planned again, ahead of a newcomer") {
  Site site({{"a"}});
  site.admit({set_of(1, whole)});
  site.add_node({"spare"});
  site.settle();
  SECTION("node deleted") { site.state.remove_node("a"); }
  SECTION("node cordoned") { site.cordon("a"); }
  SECTION("node shrunk") { site.add_node({.name = "a", .allocatable = cpu(2)}); }
  SECTION("node taken by another scheduler") { site.add_pod({.name = "foreign", .node = "a", .requests = cpu(1)}); }
  CHECK(site.state.has_gangs_to_repair());
  CHECK(site.place({.name = "newcomer", .requests = cpu(4)}).empty());
  CHECK(site.place(member("1", whole)) == "spare");
}

TEST_CASE("a Workload that lacks room for too long is reported") {
  Site site({{"a"}, {"b"}}, {bound("1", "a"), bound("2", "b")});
  site.open({set_of(2, whole)});
  site.cordon("b");
  site.settle();
  site.now += 1h;
  CHECK(site.settle().lost_rooms.empty());

  site.remove_pod("2");
  site.settle();
  site.now += site.config.replan_timeout - 1s;
  site.add_node({.name = "tiny", .allocatable = cpu(1)});
  CHECK(site.settle().lost_rooms.empty());
  site.now += 1s;
  SECTION("still short") { CHECK_THAT(site.settle().lost_rooms.at(0).why, Catch::Contains("were unschedulable")); }
  SECTION("helped in time") {
    site.add_node({"c"});
    CHECK(site.settle().lost_rooms.empty());
    CHECK(site.empty_nodes().empty());
  }
}

TEST_CASE("a Workload is warned once for each node that it loses and cannot replace") {
  Site site({{"a"}, {"b"}, {"c"}}, {bound("1", "a"), bound("2", "b")});
  site.open({set_of(2, whole)});
  const auto lose = [&](const char* node) {
    site.state.remove_node(node);
    return site.settle().warnings;
  };
  CHECK(lose("a").empty());

  auto warnings = lose("b");
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings.front().message, Catch::Contains("on node b,"));
  CHECK_THAT(warnings.front().message, Catch::Contains("requeued whole at 1970-01-01T00:01:00Z"));

  site.now += 10s;
  site.add_node({.name = "tiny", .allocatable = cpu(1)});
  warnings = lose("c");
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings.front().message, Catch::Contains("on nodes b, c,"));
  CHECK_THAT(warnings.front().message, Catch::Contains("requeued whole at 1970-01-01T00:01:00Z"));
}

TEST_CASE("a pod that a held place keeps off an empty node is told whose it is") {
  Site site({{"a"}});
  site.admit({set_of(1, whole)});
  site.add_pod({.requests = cpu(1)});
  CHECK_THAT(site.settle().pending_pods.at(0).why->message(),
             Catch::Contains("Room on node a is kept for Workload default/gang"));
}

TEST_CASE("after a restart the oldest Workload is planned first, and none starts in part") {
  Site site({{"a"}, {"b"}, {"c"}}, {member("young-1", whole, "young"), member("old-1", whole, "old")});
  site.open({set_of(2, whole)}, {}, "young", Time{2s});
  site.open({set_of(2, whole)}, {}, "old", Time{1s});
  const auto decisions = site.settle();
  REQUIRE(decisions.bindings.size() == 1);
  CHECK(decisions.bindings[0].pod->workload.str() == "old");
  CHECK(site.empty_nodes().empty());
  site.add_node({"d"});
  CHECK(site.settle().bindings.at(0).pod->workload.str() == "young");
}

TEST_CASE("a pod that is larger than its template has the pod set planned again") {
  Site site({{"a"}, {"b"}});
  const Sets sets{set_of(2, {.requests = cpu(2)})};
  SECTION("there is room") {
    site.admit(sets);
    CHECK_FALSE(site.place(member("1", {.requests = cpu(3)})).empty());
    CHECK(site.fits({.requests = cpu(2)}).empty());
    CHECK_FALSE(site.place(member("2", {.requests = cpu(3)})).empty());
  }
  SECTION("there is none, and that is remembered") {
    site.add_pod({.name = "x", .node = "b", .requests = cpu(2)});
    site.admit(sets);
    CHECK(site.place(member("1", {.requests = cpu(3)})).empty());
    site.close();
    CHECK(site.planned(sets).empty());
    site.remove_pod("x");
    site.admit(sets);
    CHECK(site.fits({.requests = cpu(2)}).empty());
  }
}

TEST_CASE("the pods of a Workload without held room are placed and preempted one by one") {
  Site site({{"a"}});
  site.state.open_gang({.workload = {"default", "gang"}, .placed = false});
  CHECK(site.place(member("1", whole)) == "a");
  site.add_pod(member("2", whole));
  CHECK(site.settle().pending_pods.at(0).reason == "Unschedulable");
  site.add_pod({.priority = 1, .requests = cpu(1)});
  CHECK(site.settle().evictions.size() == 1);
}

}  // namespace
}  // namespace berth::test
