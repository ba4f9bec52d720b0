// Every hold has an owner that could use it, and an end. Whoever it keeps waiting is told the owner's name.

#include <catch2/catch.hpp>

#include "test/support/queue_fixture.h"

namespace berth::test::hold_limits_test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

constexpr std::int64_t hour = 3600;

Job placed(const Name& name, const Name& queue, api::Amount gpus, std::int32_t pods = 1) {
  return {.name = name, .queue = queue, .gpus = gpus, .pods = pods, .node = ""};
}

bool runs(const QueueFixture& world, const Name& job) { return std::ranges::count(world.running(), job.string()) > 0; }

enum class Hold : std::uint8_t { WaitedLong, BackfillHead, CohortsHead };

// `owner` needs all 16 GPUs. Two jobs have one each, and what is free is kept for it from the queue `later`.
struct Holding : QueueFixture {
  explicit Holding(Hold hold, bool rivals_are_endless = false) {
    config.scheduler.reserve_after = 0s;
    put_node("n1", 8);
    put_node("n2", 8);
    const bool in_cohort = hold == Hold::CohortsHead;
    const Name cohort = in_cohort ? "lab" : "";
    put(Queue{.name = "team",
              .cohort = cohort,
              .quotas = {{.nominal = 16}},
              .strict = in_cohort,
              .backfill = hold == Hold::BackfillHead});
    put(Queue{.name = "others", .cohort = cohort, .quotas = {{.nominal = in_cohort ? 0 : 16}}});
    const Name queue = hold == Hold::BackfillHead ? "team" : "others";
    put_local("later", {.cluster_queue = queue});
    for (const char* name : {"first", "second"})
      run({.name = name, .queue = queue, .node = "n1", .serves = rivals_are_endless});
    run(placed("owner", "team", 8, 2));
    run(placed("waiter", "later", 8));
  }
};

TEST_CASE("a hold with no known start lapses after holdTimeout without a gain, for as long again") {
  const Hold hold = GENERATE(Hold::WaitedLong, Hold::BackfillHead, Hold::CohortsHead);
  CAPTURE(hold);
  Holding world(hold);
  CHECK_THAT(world.told("waiter"), Contains("Workload team/owner"));
  world.wait((6 * hour) - 10);
  REQUIRE_FALSE(runs(world, "waiter"));

  SECTION("it lapses, and stands again") {
    world.wait(10);
    CHECK(runs(world, "waiter"));
    if (hold != Hold::CohortsHead) CHECK_THAT(world.told("owner"), Contains("scheduler.holdTimeout"));
    world.finish("waiter");
    world.wait((6 * hour) - 60);
    world.run(placed("in-time", "later", 8));
    CHECK(runs(world, "in-time"));
    world.finish("in-time");
    world.wait(60);
    world.run(placed("too-late", "later", 8));
    CHECK_FALSE(runs(world, "too-late"));
    CHECK_THAT(world.told("owner"), !Contains("scheduler.holdTimeout"));
  }
  SECTION("a gain gives it as long again") {
    world.finish("first");
    world.settle();
    world.wait((6 * hour) - 1);
    CHECK_FALSE(runs(world, "waiter"));
    world.wait(1);
    CHECK(runs(world, "waiter"));
  }
  SECTION("it ends with its owner") {
    world.remove("owner");
    world.settle();
    CHECK(runs(world, "waiter"));
  }
}

TEST_CASE("a hold that lapses does not pass to the next in its queue") {
  Holding world(Hold::WaitedLong);
  world.run(placed("successor", "team", 8, 2));
  world.wait(6 * hour);
  CHECK(runs(world, "waiter"));
}

TEST_CASE("holds that gain nothing come to lapse together, whenever each began") {
  const Duration timeout = 60min;
  const Time start = Time{} + 1000h + GENERATE(0min, 7min, 60min, 119min);
  const Time later = start + GENERATE(1min, 60min, 61min, 119min);
  cache::HoldTimer first;
  cache::HoldTimer second;
  first.note({.quota = 1}, start, timeout);
  second.note({.quota = 1}, later, timeout);
  int both_down = 0;
  for (Time now = later + 6h; now < later + 10h; now += 1min) {
    const bool stands = first.note({.quota = 1}, now, timeout);
    REQUIRE(second.note({.quota = 1}, now, timeout) == stands);
    both_down += stands ? 0 : 1;
  }
  CHECK(both_down == 120);
}

TEST_CASE("a new holdTimeout applies to the holds that stand") {
  Holding world(GENERATE(Hold::WaitedLong, Hold::BackfillHead));
  world.wait(90);
  world.config.scheduler.hold_timeout = 1min;
  world.settle();
  CHECK(runs(world, "waiter"));
}

TEST_CASE("a hold with a known start does not lapse") {
  Holding world(GENERATE(Hold::WaitedLong, Hold::BackfillHead));
  for (const char* job : {"first", "second"})
    world.edit(job, [](api::Workload& workload) { workload.max_execution_seconds = 20 * hour; });
  for (int hours = 0; hours < 8; ++hours) world.wait(hour);
  CHECK_FALSE(runs(world, "waiter"));
}

TEST_CASE("no hold counts on the end of a Workload that has none") {
  CHECK(runs(Holding(GENERATE(Hold::WaitedLong, Hold::BackfillHead, Hold::CohortsHead), true), "waiter"));
}

TEST_CASE("a hold counts on a service's end only if its owner could evict that") {
  QueueFixture world;
  world.config.scheduler.reserve_after = 0s;
  world.put_node("n1", 8);
  for (const char* queue : {"team", "others"}) world.put(Queue{.name = queue, .quotas = {{.nominal = 8}}});
  const bool is_lesser = GENERATE(false, true);
  world.put_service("service", 1, is_lesser ? -1 : 0, "n1");
  world.run(placed("running", "others", 1));
  world.run(placed("owner", "team", 8));
  world.run(placed("waiter", "others", 1));
  world.put_pod("plain", 1, 0);
  world.settle();
  CHECK(runs(world, "waiter") == !is_lesser);
  CHECK(world.notices["plain"].contains("kept for Workload team/owner") == is_lesser);
}

TEST_CASE("whoever is blocked by a hold is told when its owner changes") {
  Holding world(GENERATE(Hold::WaitedLong, Hold::BackfillHead));
  world.remove("waiter");
  world.run(placed("successor", "team", 8, 2));
  world.run(placed("waiter", "later", 8));
  world.remove("owner");
  world.wait(2);
  CHECK_THAT(world.told("waiter"), Contains("Workload team/successor"));
}

TEST_CASE("nobody behind a StrictFIFO head goes on naming the owner of a hold that has ended") {
  Holding world(Hold::WaitedLong);
  world.put(Queue{.name = "others", .quotas = {{.nominal = 16}}, .strict = true});
  world.settle();
  REQUIRE_THAT(world.told("waiter"), Contains("Workload team/owner"));
  world.run({.name = "blocked", .queue = "others", .gpus = 99, .priority = 1});
  world.remove("owner");
  world.settle();
  CHECK_THAT(world.told("waiter"), Contains("is StrictFIFO"));
}

TEST_CASE("a preemptor's hold names its owner, and lapses if its victim never stops") {
  QueueFixture world;
  world.put(Queue{.name = "team", .quotas = {{.nominal = 8}}, .preemption = {.within_queue = Victims::LowerPriority}});
  world.run({.name = "stuck", .queue = "team", .gpus = 4});
  world.submit({.name = "owner", .queue = "team", .gpus = 8, .priority = 9});
  world.submit({.name = "waiter", .queue = "team", .gpus = 4});
  world.settle(false);
  CHECK_THAT(world.told("waiter"), Contains("kept for Workload team/owner"));
  world.wait((6 * hour) - 1, false);
  CHECK_FALSE(runs(world, "waiter"));
  world.wait(1, false);
  CHECK(runs(world, "waiter"));
}

TEST_CASE("a hold outlasts a cordon for replanTimeout") {
  QueueFixture world;
  const bool backfill = GENERATE(false, true);
  world.config.scheduler.reserve_after = backfill ? 10h : 0h;
  world.put_node("n1", 8);
  world.put_node("n2", 8);
  world.put(Queue{.name = "team", .quotas = {{.nominal = 99}}, .backfill = backfill});
  const auto limit = GENERATE(std::optional<std::int32_t>(), std::optional(600));
  world.run({.name = "running", .queue = "team", .gpus = 8, .node = "n1", .seconds = limit});
  world.run(placed("head", "team", 8, 2));
  world.run(placed("waiter", "team", 1));
  world.cordon("n1");
  world.wait(1);
  world.wait(58);
  REQUIRE_FALSE(runs(world, "waiter"));

  SECTION("the head keeps its turn") {
    world.cordon("n1", false);
    world.wait(60);
    world.finish("running");
    world.settle();
    CHECK(world.running() == Names{"head"});
  }
  SECTION("even if the node has drained meanwhile") {
    world.finish("running");
    world.settle();
    world.cordon("n1", false);
    world.settle();
    CHECK(world.running() == Names{"head"});
  }
  SECTION("but no longer") {
    world.wait(3);
    CHECK(runs(world, "waiter"));
  }
}

TEST_CASE("a Workload that can never fit is told so while its quota is short") {
  struct Row {
    const char* name;
    api::Amount gpus;
    std::int32_t pods;
    api::TopologyRequest topology;
    bool never_fits;
  };
  const api::TopologyRequest one_rack{.mode = api::TopologyRequest::Mode::Required, .level = rack};
  const api::TopologyRequest triples{.slices = {{rack, 3}}};
  const Row row = GENERATE_COPY(values<Row>({
      {"it fits later", 8, 4, {}, false},
      {"larger than a node", 9, 1, {}, true},
      {"more than the nodes", 5, 5, {}, true},
      {"as wide as a rack", 8, 2, one_rack, false},
      {"wider than a rack", 8, 3, one_rack, true},
      {"slices that fit a rack", 4, 6, triples, false},
      {"slices wider than a rack", 8, 3, triples, true},
  }));
  CAPTURE(row.name);
  QueueFixture world;
  world.put_racked_flavor("default");
  for (const char* node : {"a1", "a2", "b1", "b2"}) world.put_node(node, 8, std::string(node, 1));
  const Victims policy = GENERATE(Victims::Never, Victims::LowerPriority);
  world.put(Queue{.name = "team", .quotas = {{.nominal = 32}}, .preemption = {.within_queue = policy}});
  world.run(placed("busy", "team", 8, 4));
  Job job = placed("job", "team", row.gpus, row.pods);
  job.priority = row.never_fits ? 1 : 0;
  job.topology = row.topology;
  world.run(job);
  CHECK_THAT(world.told("job"), Contains("insufficient unused quota"));
  CHECK(world.told("job").contains("empty") == row.never_fits);

  world.put_node("huge", 99, "c");
  world.settle();
  CHECK_FALSE(world.told("job").contains("empty"));
}

TEST_CASE("a cohort keeps no quota for a StrictFIFO head that no node could hold") {
  Holding world(Hold::CohortsHead);
  world.remove("waiter");
  world.remove("owner");
  world.run(placed("oversized", "team", 16));
  world.run(placed("waiter", "later", 8));
  CHECK(runs(world, "waiter"));
}

}  // namespace
}  // namespace berth::test::hold_limits_test
