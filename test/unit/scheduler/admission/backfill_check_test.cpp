// Backfill, start estimates, and the room that is kept for a Workload that has waited long.

#include <catch2/catch.hpp>
#include <random>

#include "scheduler/holds/hold_ledger.h"
#include "test/support/queue_fixture.h"

namespace berth::test::backfill_check_test {
namespace {

using Catch::Contains;
using std::chrono::seconds;

Job unplaced(const Name& name, api::Amount gpus, std::optional<std::int32_t> limit = {}) {
  return {.name = name, .queue = "team", .gpus = gpus, .seconds = limit};
}

TEST_CASE("a Workload passes a blocked head only if it cannot delay it") {
  struct Row {
    const char* name;
    int nodes;
    api::Amount quota;
    std::vector<Job> ahead;
    Job later;
    bool passes;
  };
  const Job current = placed("current", 8, 1, 600);
  const Job gang = placed("head", 8, 2);
  const Row row = GENERATE_COPY(values<Row>({
      {"it ends in time", 2, 99, {current, gang}, placed("later", 8, 1, 598), true},
      {"a second too late", 2, 99, {current, gang}, placed("later", 8, 1, 599), false},
      {"it has no limit", 2, 99, {current, gang}, placed("later", 1), false},
      {"the head's start is unknown", 2, 99, {placed("current", 8), gang}, placed("later", 8, 1, 1), false},
      {"the head will have the nodes that free", 3, 99, {placed("current", 8, 2, 600), gang}, placed("later", 8), true},
      {"but needs the quota", 3, 20, {placed("current", 6, 2, 600), gang}, placed("later", 8), false},
      {"without limits, it needs each node that is free",
       3,
       99,
       {placed("current", 8, 2), gang},
       placed("later", 8),
       false},
      {"it fits beside the head", 1, 99, {placed("current", 4, 1, 600), placed("head", 6)}, placed("later", 2), true},
      {"one too many for that", 1, 99, {placed("current", 4, 1, 600), placed("head", 6)}, placed("later", 3), false},
      {"a node that the head cannot use",
       2,
       99,
       {on("n1", placed("current", 8)), on("n1", placed("head", 8))},
       placed("later", 8),
       true},
      {"the head waits for the first to end",
       3,
       99,
       {placed("a", 8, 1, 100), placed("b", 8, 1, 900), gang},
       placed("later", 8, 1, 500),
       false},
      {"the head could never start", 1, 99, {placed("head", 9)}, placed("later", 8), true},
      {"quota alone, in time",
       0,
       8,
       {unplaced("current", 4, 600), unplaced("head", 6)},
       unplaced("later", 4, 60),
       true},
      {"quota alone, to spare", 0, 8, {unplaced("current", 4, 600), unplaced("head", 6)}, unplaced("later", 2), true},
      {"quota alone, needed", 0, 8, {unplaced("current", 4, 600), unplaced("head", 6)}, unplaced("later", 3), false},
  }));
  CAPTURE(row.name);
  QueueFixture world;
  world.add_nodes(row.nodes);
  world.put(Queue{.name = "team", .quotas = {{.nominal = row.quota}}, .backfill = true});
  for (const Job& job : row.ahead) world.run(job);
  world.run(row.later);
  REQUIRE_FALSE(world.runs("head"));
  CHECK(world.runs("later") == row.passes);
  if (!row.passes) CHECK_THAT(world.told("later"), Contains("booked for Workload team/head"));
}

TEST_CASE("backfill follows what happens to the head and to what runs") {
  QueueFixture world;
  world.add_nodes(3);
  world.put(Queue{.name = "team",
                  .quotas = {{.nominal = 99}},
                  .preemption = {.within_queue = Victims::LowerPriority},
                  .backfill = true});
  world.run(placed("soon", 8, 1, 100));
  world.run(placed("late", 8, 1, 900));
  world.run(placed("head", 8, 3));

  SECTION("an early end brings the start forward") {
    world.finish("late");
    world.run(placed("later", 8, 1, 500));
    CHECK_FALSE(world.runs("later"));
  }
  SECTION("those that waited for it go when it does") {
    world.run(placed("later", 8));
    world.remove("head");
    world.settle();
    CHECK(world.runs("later"));
  }
  SECTION("only the head preempts") {
    for (const char* job : {"soon", "late"}) world.edit(job, [](api::Workload& workload) { workload.priority = -1; });
    world.edit("late", [](api::Workload& workload) { workload.priority = 5; });
    world.run(placed("later", 8, 2, 10));
    CHECK(world.preempted().empty());
    world.remove("head");
    world.settle();
    CHECK(world.preempted() == Names{"soon:InClusterQueue"});
  }
  SECTION("time that was spent before an eviction counts") {
    world.submit(placed("later", 8, 1, 1000));
    world.edit("later", [](api::Workload& workload) { workload.status.past_execution_seconds = 500; });
    world.settle();
    CHECK(world.runs("later"));
  }
}

TEST_CASE("the first in line is told when it will start") {
  QueueFixture world;
  world.add_nodes(2);
  world.put(Queue{.name = "team", .quotas = {{.nominal = GENERATE(16, 99)}}, .strict = GENERATE(false, true)});
  world.run(placed("soon", 8, 1, 100));
  const Time first_end = world.now + seconds{100};
  world.run(placed("late", 8, 1, 900));
  const Time last_end = world.now + seconds{900};
  world.run(placed("head", 8, 2));
  world.run(placed("next", 8));
  CHECK(world.promised_start("head") == last_end);
  CHECK_FALSE(world.promised_start("next"));

  SECTION("the next takes its place") {
    world.remove("head");
    world.wait(2);
    CHECK(world.promised_start("next") == first_end);
  }
  SECTION("a limit is lifted") {
    world.edit("late", [](api::Workload& workload) { workload.max_execution_seconds.reset(); });
    world.wait(2);
    CHECK_FALSE(world.promised_start("head"));
  }
}

// Jobs come at random, and end at their limits or before.
TEST_CASE("with backfill, no head starts later than it was told") {
  int estimates = 0;
  int passers = 0;
  for (unsigned seed = Catch::rngSeed(); seed < Catch::rngSeed() + 25; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto pick = [&](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
    QueueFixture world;
    world.add_nodes(4);
    world.put(Queue{.name = "team", .quotas = {{.nominal = pick(24, 40)}}, .backfill = true});
    std::map<Name, Time> promised;
    for (int turn = 0; turn < 60; ++turn) {
      world.submit(placed("job" + std::to_string(turn), pick(1, 8), pick(1, 3), pick(2, 30)));
      for (const std::string& job : world.running()) {
        if (world.entry(job).accounting.ends <= world.now || pick(0, 15) == 0) world.remove(job);
      }
      const Names before = world.running();
      world.settle();
      for (const auto& [job, workload] : world.workloads) {
        CAPTURE(job.str());
        if (world.runs(job)) {
          const cache::WorkloadInfo* head = world.queues.pending().first("team");
          passers += head != nullptr && head->accounting.order < world.entry(job).accounting.order &&
                     std::ranges::count(before, job.string()) == 0;
          continue;
        }
        if (const auto estimate = world.promised_start(job)) estimates += promised.try_emplace(job, *estimate).second;
        if (promised.contains(job)) REQUIRE(world.now < promised.at(job));
      }
    }
  }
  CHECK(estimates > 50);
  CHECK(passers > 50);
}

// Two nodes are full, and a gang that needs both has just been found inadmissible.
struct Contested : QueueFixture {
  explicit Contested(std::optional<std::int32_t> limit = {}) {
    add_nodes(2);
    put(Queue{.name = "large", .quotas = {{.nominal = 99}}});
    put(Queue{.name = "team", .quotas = {{.nominal = 99}}});
    run(on("n1", placed("first", 8)));
    run(on("n2", placed("second", 8, 1, limit)));
    run(placed("gang", 8, 2, {}, "large"));
  }
};

TEST_CASE("room is kept only after reserveAfter") {
  Contested world;
  const bool overdue = GENERATE(false, true);
  world.wait(overdue ? 600 : 590);
  world.finish("first");
  world.run(placed("third", 8));
  CHECK(world.runs("third") == !overdue);
  CHECK(world.told("gang").contains("Room is kept for it") == overdue);
}

TEST_CASE("the room that is kept yields only to those that cannot delay its Workload, or outrank it") {
  Contested world(2000);
  world.wait(600);
  world.finish("first");

  SECTION("one that ends in time") {
    world.run(placed("long", 8, 1, 1500));
    CHECK_THAT(world.told("long"), Contains("kept for Workload team/gang, which has waited long"));
    world.run(placed("short", 8, 1, 1000));
    CHECK(world.running() == Names{"second", "short"});
  }
  SECTION("a higher priority") {
    Job urgent = placed("urgent", 8);
    urgent.priority = 1;
    world.run(urgent);
    CHECK(world.runs("urgent"));
  }
  SECTION("an unqueued pod, if its priority is higher") {
    world.put_pod("plain", 1, 0);
    world.put_pod("critical", 1, 1);
    world.settle();
    CHECK(world.bound == std::map<Name, Name>{{"critical", "n1"}});
  }
  SECTION("anyone, once it has gone") {
    world.run(placed("third", 4));
    world.put_pod("plain", 1, 0);
    world.settle();
    world.remove("gang");
    world.settle();
    CHECK((world.runs("third") && world.bound.contains("plain")));
  }
  SECTION("nobody, after a restart") {
    world.run(placed("third", 8));
    const auto fresh = world.restarted();
    fresh->settle();
    CHECK(fresh->running() == Names{"second"});
  }
}

TEST_CASE("a pod that outranks one pod set is not kept out by the hold of a Workload that must wait for it") {
  Contested world(2000);
  world.edit("gang", [](api::Workload& workload) {
    api::PodTemplate worker = *workload.pod_sets.front().pod_template;
    api::PodTemplate launcher = worker;
    worker.pod.priority = 2;
    launcher.resources = {};
    launcher.pod.set_resources({});
    workload.pod_sets.front().pod_template = std::make_shared<const api::PodTemplate>(worker);
    workload.pod_sets.push_back({"launcher", 1, {}, std::make_shared<const api::PodTemplate>(launcher), {}});
  });
  world.wait(600);
  world.finish("first");
  world.put_pod("plain", 1, 0);
  world.put_pod("between", 1, 1);
  world.settle();
  CHECK(world.bound == std::map<Name, Name>{{"between", "n1"}});
}

TEST_CASE("two that have waited long are not promised the same room") {
  Contested world(2000);
  world.edit("first", [](api::Workload& workload) { workload.max_execution_seconds = 2000; });
  world.run(placed("rival", 8, 2));
  world.wait(600);
  // Estimates are renewed one at a time, with a rest in between.
  for (int second = 0; second < 3; ++second) world.wait(1);
  CHECK(world.promised_start("gang"));
  CHECK_FALSE(world.promised_start("rival"));
}

TEST_CASE("a node that frees for a hold does not have all that the hold blocks planned again") {
  QueueFixture world;
  world.add_nodes(6);
  const bool backfill = GENERATE(false, true);
  world.put(Queue{.name = "team", .quotas = {{.nominal = 999}}, .backfill = backfill});
  for (int i = 0; i < 5; ++i) world.run(placed("running" + std::to_string(i), 8, 1, 9000 - i));
  world.run(placed("head", 8, 6));
  if (!backfill) world.wait(600);
  for (int i = 0; i < 20; ++i) world.run(placed("waiter" + std::to_string(i), 8));
  world.finish("running4");
  CHECK(world.decide() <= 2);
}

TEST_CASE("nothing is kept for one that lacks quota, or would not fit on empty nodes") {
  QueueFixture world;
  world.add_nodes(2);
  const bool has_quota = GENERATE(false, true);
  world.put(Queue{.name = "large", .quotas = {{.nominal = has_quota ? 99 : 8}}});
  world.put(Queue{.name = "team", .quotas = {{.nominal = 99}}});
  world.run(placed("first", 8));
  world.run(placed("gang", 8, has_quota ? 3 : 2, {}, "large"));
  world.wait(600);
  world.run(placed("second", 8));
  CHECK(world.runs("second"));
}

// However the small jobs come and go, there are always more of them waiting.
TEST_CASE("gangs that have waited long start, one after the other, and keep no more than they need") {
  const unsigned seed = GENERATE(range(Catch::rngSeed(), Catch::rngSeed() + 20));
  CAPTURE(seed);
  std::mt19937 random(seed);
  QueueFixture world;
  world.add_nodes(5);
  for (const char* queue : {"red", "blue", "team"}) world.put(Queue{.name = queue, .quotas = {{.nominal = 99}}});
  int serial = 0;
  const auto submit_small = [&] { world.run(placed("small" + std::to_string(serial++), 2)); };
  while (serial < 24) submit_small();
  world.run(placed("red", 8, 3, {}, "red"));
  world.run(placed("blue", 8, 3, {}, "blue"));
  world.wait(600);

  Names started;
  for (int turn = 0; turn < 600 && started.size() < 2; ++turn) {
    const Names running = world.running();
    // Two nodes are left to the small jobs while the first gang waits.
    if (started.empty() && !world.runs("red")) REQUIRE(running.size() >= 7);
    const std::string& leaver = running[random() % running.size()];
    if (!leaver.starts_with("small")) started.push_back(leaver);
    world.remove(leaver);
    submit_small();
  }
  CHECK(started == Names{"red", "blue"});
}

TEST_CASE("room is kept for 16 queues at once, and for whoever is overdue") {
  constexpr int queues = 18;
  QueueFixture world;
  world.config.scheduler.reserve_after = std::chrono::seconds{60};
  world.add_nodes(queues);
  for (int i = 1; i <= queues; ++i) world.put_pod("pod" + std::to_string(i), 1, 0, "n" + std::to_string(i));
  const auto name = [](int i) { return Name("team" + std::to_string(i)); };
  for (int i = 1; i <= queues; ++i) {
    const auto max_wait = i == queues ? std::optional<Duration>(std::chrono::seconds{600}) : std::nullopt;
    world.put(Queue{.name = name(i), .quotas = {{.nominal = 8}}, .terms = {.max_wait = max_wait}});
    world.run(placed(name(i), 8, 1, {}, name(i)));
  }
  const auto has_hold = [&](int i) {
    return world.context_of(name(i)).holds.find(scheduler::HoldKind::Starved, key_of(name(i))) != nullptr;
  };
  world.wait(61);
  CHECK((has_hold(1) && has_hold(16) && !has_hold(17) && !has_hold(18)));
  world.remove(name(1));
  world.settle();
  CHECK((has_hold(17) && !has_hold(18)));
  world.wait(600);
  CHECK(has_hold(18));
}

TEST_CASE("room is kept for a Workload although one ahead, which is nearly alike, will never fit") {
  QueueFixture world;
  world.config.scheduler.reserve_after = std::chrono::seconds{60};
  world.put_node("n1", 2048);
  world.put(Queue{.name = "team", .quotas = {{.nominal = 10'000}}});
  world.put_service("endless", 1000, 0, "n1");
  world.put_pod("ends", 100, 0, "n1");
  world.run(placed("larger", 1060));
  world.run(placed("smaller", 1030));
  world.wait(61);
  CHECK(!world.told("larger").contains("Room is kept"));
  CHECK(world.told("smaller").contains("Room is kept"));
}

TEST_CASE("two holds on one node do not both count on the room that one job will leave") {
  QueueFixture world;
  world.config.scheduler.reserve_after = std::chrono::seconds{60};
  world.put_node("n1", 10);
  for (const char* name : {"team", "a", "b"}) world.put(Queue{.name = name, .quotas = {{.nominal = 20}}});
  world.run(placed("leaves", 6, 1, 1000));
  for (const char* name : {"a", "b"}) world.run(placed(name, 5, 1, {}, name));
  world.wait(61);
  REQUIRE((world.promised_start("a") && world.promised_start("b") == world.promised_start("a")));
  world.run(placed("endless", 4));
  CHECK(world.running() == Names{"leaves"});
}

TEST_CASE("a Workload that past usage has put first gets the hold of an older one that is like it") {
  QueueFixture world({.admission_fair_sharing = api::UsageRules{.half_life = std::chrono::hours{100}}});
  world.config.scheduler.reserve_after = std::chrono::seconds{60};
  world.add_nodes(1);
  world.put_pod("in-the-way", 1, 0, "n1");
  world.put(Queue{.name = "team", .quotas = {{.nominal = 100}}, .strict = true, .by_usage = true});
  world.put_local("heavy", {.cluster_queue = "team"}, api::Consumption{.resources = {{gpu, Quantity::from_units(9)}}});
  world.run(placed("older", 8, 1, {}, "heavy"));
  world.wait(61);
  REQUIRE(world.told("older").contains("Room is kept"));
  world.run(placed("younger", 8));
  world.wait(61);
  CHECK(world.told("younger").contains("Room is kept"));
}

TEST_CASE("a hold gets a start once what is in its way has a time limit") {
  QueueFixture world;
  world.config.scheduler.reserve_after = std::chrono::seconds{60};
  world.add_nodes(2);
  world.put(Queue{.name = "team", .quotas = {{.nominal = 100}}});
  world.run(on("n1", placed("small", 1)));
  world.run(on("n2", placed("full", 8)));
  world.run(placed("starved", 8));
  world.wait(61);
  REQUIRE((world.told("starved").contains("Room is kept") && !world.promised_start("starved")));
  world.remove("full");
  Job limited = on("n2", placed("limited", 8, 1, 1000));
  limited.priority = 1;
  world.run(limited);
  world.wait(6);
  CHECK(world.promised_start("starved"));
}

}  // namespace
}  // namespace berth::test::backfill_check_test
