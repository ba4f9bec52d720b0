// Which nodes a Reservation keeps, and what may run on them.

#include <catch2/catch.hpp>

#include "test/support/queue_fixture.h"

namespace berth::test::reservation_policy_test {
namespace {

using Catch::Contains;
using std::chrono::seconds;

// Nodes a1 and a2 in rack a, and b1 in rack b.
struct Racks : QueueFixture {
  Racks() {
    for (const char* node : {"a1", "a2", "b1"}) put_node(node, 8, std::string(1, node[0]));
    for (const char* queue : {"team", "demo"}) put(Queue{.name = queue, .quotas = {{.nominal = 99}}});
  }

  void reserve(const Reservation& reservation) {
    put(reservation);
    settle();
  }

  // Such as `Reserved/Scheduled`.
  std::string state_of(const Name& reservation) const {
    const api::Conditions& conditions = all<api::Reservation>().at(reservation)->status.conditions;
    return conditions.find(api::condition::nodes_reserved)->reason.string() + "/" +
           conditions.find(api::condition::active)->reason.string();
  }
};

TEST_CASE("a Reservation says what it cannot have, and keeps nothing that it cannot use") {
  struct Row {
    const char* name;
    Reservation asked;
    std::string state;
    Names nodes;
  };
  const Row row = GENERATE(values<Row>({
      {"a rack", {.after = 50, .in_rack = "a"}, "Reserved/Scheduled", {"a1", "a2"}},
      {"it has begun", {.after = -50, .in_rack = "a"}, "Reserved/Active", {"a1", "a2"}},
      {"in the past", {.after = -100}, "Expired/Expired", {}},
      {"too many", {.after = 50, .nodes = 3, .in_rack = "a"}, "TooFewNodes/TooFewNodes", {}},
      {"no node matches", {.after = 50, .in_rack = "c"}, "TooFewNodes/TooFewNodes", {}},
      {"for no known queue", {.after = 50, .queues = {"typo"}}, "ClusterQueueNotFound/ClusterQueueNotFound", {}},
      {"the same node at the same time", {.after = 1099, .in_rack = "b"}, "Overlap/Overlap", {}},
      {"the same node straight after", {.after = 1100, .in_rack = "b"}, "Reserved/Scheduled", {"b1"}},
      {"other nodes will do", {.after = 1000, .nodes = 2}, "Reserved/Scheduled", {"a1", "a2"}},
      {"all nodes, so those that are left", {.after = 1000}, "Overlap/Scheduled", {"a1", "a2"}},
  }));
  CAPTURE(row.name);
  Racks world;
  world.reserve({.name = "a-first", .after = 1000, .in_rack = "b"});
  Reservation asked = row.asked;
  asked.name = "it";
  world.reserve(asked);
  CHECK(world.state_of("it") == row.state);
  CHECK(world.nodes_kept_by("it") == row.nodes);
  CHECK(world.nodes_kept_by("a-first") == Names{"b1"});
}

TEST_CASE("work is admitted to reserved nodes only if it will be gone, or is welcome") {
  struct Row {
    const char* name;
    Reservation window;
    Job job;
    bool runs;
  };
  // The job comes a second after the Reservation.
  const Reservation soon{.after = 101};
  const Reservation demo{.after = -1, .queues = {"demo"}};
  const Row row = GENERATE_COPY(values<Row>({
      {"it ends in time", soon, placed("job", 8, 1, 100), true},
      {"a second too late", soon, placed("job", 8, 1, 101), false},
      {"no limit", soon, placed("job", 8), false},
      {"no limit, before the lead time", {.after = 101, .lead = 99}, placed("job", 8), true},
      {"a long limit, before the lead time", {.after = 101, .lead = 99}, placed("job", 8, 1, 500), false},
      {"opportunistic", soon, opportunistic(placed("job", 8)), true},
      {"opportunistic, in maintenance", {.after = -1}, opportunistic(placed("job", 8)), false},
      {"its own queue's", demo, placed("job", 8, 1, {}, "demo"), true},
      {"another queue's", demo, placed("job", 8, 1, 1), false},
      {"another queue's, and opportunistic", demo, opportunistic(placed("job", 8)), true},
  }));
  CAPTURE(row.name);
  Racks world;
  Reservation window = row.window;
  window.name = "window";
  world.reserve(window);
  world.run(row.job);
  CHECK(world.runs("job") == row.runs);
  if (!row.runs) CHECK_THAT(world.told("job"), Contains("kept for Reservation window"));
}

TEST_CASE("a Reservation takes the nodes that cost least to clear") {
  Racks world;
  world.run(on("a1", placed("long", 4)));
  world.run(on("a2", placed("brief", 8, 1, 50)));
  world.run(on("b1", placed("many", 1, 5)));
  world.reserve({.name = "one", .after = 100, .nodes = 1});
  world.reserve({.name = "two", .after = 500, .nodes = 2});
  CHECK(world.nodes_kept_by("one") == Names{"a2"});
  CHECK(world.nodes_kept_by("two") == Names{"a1", "a2"});
}

TEST_CASE("what is still on its nodes is evicted whole at the start, and comes back at the end") {
  Racks world;
  world.run(placed("gang", 7, 3));
  world.put_pod("plain", 1, 0, "b1");
  world.reserve({.name = "window", .after = 100, .in_rack = "b"});
  world.wait(99);
  REQUIRE(world.runs("gang"));
  world.wait(1);
  CHECK(world.preempted() == Names{"gang:ByReservation"});
  CHECK(world.nodes_of("gang").empty());
  // The pod is another scheduler's.
  CHECK(world.displaced.empty());

  const auto fresh = world.restarted();
  fresh->wait(99);
  CHECK(fresh->promised_start("gang") == world.now + seconds{100});
  fresh->wait(1);
  CHECK(fresh->runs("gang"));
  CHECK(fresh->nodes_kept_by("window").empty());
}

TEST_CASE("a lost node is replaced") {
  Racks world;
  const bool is_maintenance = GENERATE(false, true);
  world.reserve({.name = "window",
                 .after = 500,
                 .nodes = 1,
                 .queues = is_maintenance ? std::vector<Name>() : std::vector<Name>{"demo"}});
  REQUIRE(world.nodes_kept_by("window") == Names{"a1"});

  SECTION("at once, if it is deleted") {
    world.erase<api::Node>("a1");
    world.settle();
    CHECK(world.nodes_kept_by("window") == Names{"a2"});
  }
  SECTION("in time, if it is cordoned, unless that may be the maintenance") {
    world.cordon("a1");
    world.settle();
    world.wait(59);
    CHECK(world.nodes_kept_by("window") == Names{"a1"});
    world.wait(1);
    CHECK(world.nodes_kept_by("window") == Names{is_maintenance ? "a1" : "a2"});
  }
}

TEST_CASE("a Reservation that is deleted or put off lets the waiting start") {
  Racks world;
  world.reserve({.name = "window", .after = 100});
  world.run(placed("job", 8, 1, 500));
  REQUIRE_FALSE(world.runs("job"));
  GENERATE(false, true) ? world.erase<api::Reservation>("window")
                        : world.put(Reservation{.name = "window", .after = 500});
  world.settle();
  CHECK(world.runs("job"));
}

TEST_CASE("its own queue takes the reserved nodes first, and opportunistic work leaves them when it must") {
  Racks world;
  world.reserve({.name = "window", .in_rack = "b", .queues = {"demo"}});
  world.run(placed("others", 8, 2));
  world.run(opportunistic(placed("bold", 4)));
  world.run(placed("small", 4, 1, {}, "demo"));
  CHECK(world.running() == Names{"bold", "others", "small"});
  world.finish("small");
  world.run(placed("large", 8, 1, {}, "demo"));
  CHECK(world.running() == Names{"large", "others"});
  CHECK(world.preempted() == Names{"bold:Opportunistic"});
}

TEST_CASE("an unqueued pod keeps off reserved nodes") {
  Racks world;
  world.reserve({.name = "window", .after = 100, .in_rack = "a"});
  for (const char* pod : {"first", "second"}) world.put_pod(pod, 8, 0);
  world.settle();
  CHECK(world.bound == std::map<Name, Name>{{"first", "b1"}});
  CHECK_THAT(world.notices.at("second"), Contains("kept for Reservation window"));
  world.wait(200);
  CHECK(world.bound.contains("second"));
}

}  // namespace
}  // namespace berth::test::reservation_policy_test
