// The rings of evictions that policies allow, and what ends each.

#include <catch2/catch.hpp>

#include "test/support/queue_fixture.h"

namespace berth::test::eviction_loops_test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

constexpr api::PreemptionPolicy lower{.within_queue = Victims::LowerPriority};

// `service` may evict `urgent`, `batch` may evict `service`, and `urgent` may evict `batch`. With a minimum run time
// each of these evictions lets its preemptor run for a while, so none is in vain.
struct ThreeContenders : QueueFixture {
  ThreeContenders(bool are_deployments, Duration min_runtime) {
    put_node("n1", 8);
    put(Queue{.name = "team", .quotas = {{.nominal = 8}}, .preemption = lower, .min_runtime = min_runtime});
    put(Queue{.name = "elsewhere", .quotas = {{.nominal = 8}}});
    put_service("service", 8, 100, "n1");
    run({.name = "urgent", .queue = "team", .gpus = 8, .priority = 1000, .node = "", .serves = are_deployments});
    run({.name = "batch", .queue = "team", .gpus = 8, .node = "", .pod_priority = 200, .serves = are_deployments});
    for (int turn = 0; turn < 50; ++turn) wait(2);
  }

  // An input that has nothing to do with them.
  void pass_a_job() {
    run({.name = "passing", .queue = "elsewhere"});
    remove("passing");
    nodes.scheduling_queue().activate_all();
    wake_all_in("team");
    settle();
  }
};

TEST_CASE("nobody is evicted for room that a waiting pod would take from the preemptor") {
  ThreeContenders world(GENERATE(false, true), 0s);
  CHECK(world.evictions == std::map<Name, int>{{"service", 1}});
  CHECK_THAT(world.told("urgent"), Contains("Pod team/service outranks its pods"));

  SECTION("freed room goes to the pod") {
    world.remove("batch");
    world.settle();
    CHECK((world.running().empty() && world.bound.contains("service") && world.evictions["urgent"] == 0));
  }
  SECTION("it preempts once the pod has gone") {
    world.remove_pod("service");
    world.settle();
    CHECK(world.running() == Names{"urgent"});
  }
}

TEST_CASE("a ring that passes through an unqueued pod is cut at its first turn") {
  ThreeContenders world(false, 1s);
  CHECK(world.evictions["urgent"] == 1);
  CHECK(world.evictions["batch"] <= 1);
  CHECK(world.running() == Names{"batch"});
  CHECK_THAT(world.told("urgent"), Contains("does not preempt Workload team/batch"));
}

TEST_CASE("a ring of Workloads that come back as new ones ends too") {
  ThreeContenders world(true, 1s);
  const int evictions = world.evictions["service"];
  CHECK(evictions > 1);
  CHECK(evictions <= cache::PreemptionRounds::unconditional);
  for (int hour = 0; hour < 3; ++hour) world.wait(3600);
  CHECK(world.evictions["service"] == evictions);
}

TEST_CASE("in a busy cluster a ring turns ever more slowly") {
  ThreeContenders world(GENERATE(false, true), 1s);
  for (int minute = 0; minute < 120; ++minute) {
    world.wait(58);
    world.pass_a_job();
  }
  CHECK(world.evictions["service"] < 20);
}

TEST_CASE("a preemptor that never stays admitted has a few rounds, and more only after something new") {
  QueueFixture world;
  world.put(Queue{.name = "team", .quotas = {{.nominal = 4}}, .preemption = lower});
  world.run({.name = "sound", .queue = "team", .gpus = 4});
  world.run({.name = "flaky", .queue = "team", .gpus = 4, .priority = 9});
  // As a timeout would, with a backoff in which the victim starts again.
  const auto fail = [&] {
    world.requeue("flaky", 7s);
    world.settle();
    world.wait(6);
    world.wait(2);
  };
  for (int round = 1; round < cache::PreemptionRounds::unconditional; ++round) fail();
  REQUIRE(world.running() == Names{"flaky"});

  SECTION("waiting is not enough") {
    fail();
    world.wait(7200);
    CHECK(world.running() == Names{"sound"});
    CHECK_THAT(world.told("flaky"), Contains("evicts nobody until other work arrives or ends"));
  }
  SECTION("an input and a rest are") {
    fail();
    world.put_node("new", 1);
    world.wait(30);
    CHECK(world.running() == Names{"sound"});
    world.wait(30);
    CHECK(world.running() == Names{"flaky"});
  }
  SECTION("so is an edit") {
    fail();
    world.edit("flaky", [](api::Workload& workload) { workload.priority = 10; });
    world.settle();
    CHECK(world.running() == Names{"flaky"});
  }
  SECTION("a long run in a changing cluster gives all its rounds back") {
    world.put_node("new", 1);
    world.wait(601);
    for (int round = 0; round < cache::PreemptionRounds::unconditional; ++round) fail();
    CHECK(world.running() == Names{"flaky"});
  }
}

TEST_CASE("a Workload that is preempted twice in a row stays out of the next gap") {
  QueueFixture world;
  world.put(Queue{.name = "team", .quotas = {{.nominal = 4}}, .preemption = lower});
  world.run({.name = "victim", .queue = "team", .gpus = 4});
  world.run({.name = "flaky", .queue = "team", .gpus = 4, .priority = 9});
  world.requeue("flaky", 1s);
  world.settle();
  REQUIRE(world.running() == Names{"victim"});
  world.wait(2);
  world.requeue("flaky", 1h);
  world.settle();
  CHECK(world.running().empty());
  world.wait(cache::backoff_after(1).count());
  CHECK(world.running() == Names{"victim"});
}

TEST_CASE("a Workload that is preempted just as it is admitted backs off, unless its preemptors finish") {
  const bool do_preemptors_finish = GENERATE(false, true);
  QueueFixture world;
  world.put(Queue{.name = "team", .quotas = {{.nominal = 4}}, .preemption = lower});
  world.run({.name = "victim", .queue = "team", .gpus = 4});
  for (const char* urgent : {"first", "second"}) {
    REQUIRE(world.running() == Names{"victim"});
    world.run({.name = urgent, .queue = "team", .gpus = 4, .priority = 9});
    REQUIRE(world.running() == Names{urgent});
    do_preemptors_finish ? world.finish(urgent) : world.requeue(urgent, 1h);
    world.settle();
  }
  CHECK(world.runs("victim") == do_preemptors_finish);
}

TEST_CASE("in a StrictFIFO queue the victim does not get back what it freed, though it is first in line") {
  QueueFixture world({.admission_fair_sharing = api::UsageRules{.half_life = 24h}});
  const bool backfill = GENERATE(false, true);
  world.put(Queue{.name = "heavy",
                  .quotas = {{.nominal = 8}},
                  .preemption = lower,
                  .strict = true,
                  .backfill = backfill,
                  .by_usage = true});
  world.put_local("light", {.cluster_queue = "heavy", .weight = 1e9});
  world.run({.name = "earlier", .queue = "heavy", .gpus = 8, .priority = 9});
  world.submit({.name = "small", .queue = "light", .serves = GENERATE(false, true)});
  world.run({.name = "important", .queue = "heavy", .gpus = 8, .priority = 9});
  world.finish("earlier");
  world.settle();
  CHECK(world.running() == Names{"important"});
  CHECK(world.evictions["small"] <= 1);
}

TEST_CASE("a preemptor keeps its hold from a new StrictFIFO head that could not use it") {
  QueueFixture world;
  world.put(Queue{.name = "own",
                  .cohort = "lab",
                  .quotas = {{.nominal = 4}},
                  .preemption = {.reclaim = Victims::Any},
                  .strict = true});
  world.put(Queue{.name = "guest", .cohort = "lab", .quotas = {{}}});
  world.run({.name = "borrower", .queue = "guest", .gpus = 4});
  world.submit({.name = "first", .queue = "own", .gpus = 4});
  world.settle(false);
  world.run({.name = "oversized", .queue = "own", .gpus = 5, .priority = 9});
  CHECK(world.running() == Names{"first"});
}

TEST_CASE("a victim of another scheduler's is not admitted again while room is kept for its preemptor") {
  QueueFixture world;
  world.put_node("n1", 8);
  world.put(Queue{.name = "team", .quotas = {{.nominal = 99}}, .preemption = lower});
  world.run({.name = "foreign", .queue = "team", .gpus = 8});
  const auto pod = std::make_shared<const api::Pod>(
      api::Pod{.meta = {.key = key_of("its-pod")}, .node_name = "n1", .requests = {{gpu, 8}}, .workload = "foreign"});
  world.nodes.set_pod(pod);
  world.run({.name = "urgent", .queue = "team", .gpus = 8, .priority = 9, .node = ""});
  CHECK(world.running().empty());
  CHECK_THAT(world.told("foreign"), Contains("kept for Workload team/urgent"));

  world.nodes.remove_pod(pod->meta.key);
  world.settle();
  world.wait(1);
  CHECK(world.running() == Names{"foreign", "urgent"});
}

TEST_CASE("a preemptor gets what its victim freed, though a starved Workload would now like to have that") {
  QueueFixture world;
  world.config.scheduler.reserve_after = 0s;
  for (const char* node : {"n1", "n2"}) world.put_node(node, 8);
  for (const char* queue : {"team", "large"}) world.put(Queue{.name = queue, .quotas = {{.nominal = 99}}});
  world.run({.name = "steady", .queue = "team", .gpus = 7, .node = "n1", .pod_priority = 9});
  world.run({.name = "staying", .queue = "team", .gpus = 4, .node = "n2", .pod_priority = 9});
  world.run({.name = "victim", .queue = "team", .gpus = 4, .priority = 1, .node = "n2"});
  world.run({.name = "starved", .queue = "large", .gpus = 8, .node = "", .pod_priority = 9});
  world.put_pod("urgent", 4, 5);
  world.settle();
  CHECK(world.bound["urgent"].str() == "n2");
  CHECK(world.evictions["victim"] == 1);
}

TEST_CASE("of victims that are otherwise equal, those whose disruption budget is spent are spared") {
  struct Row {
    const char* name;
    std::int32_t allowed;
    std::int32_t guarded_priority;
    api::Amount wanted;
    Names victims;
  };
  const Row row = GENERATE(values<Row>({
      {"spent", 0, 0, 1, {"casual:InClusterQueue"}},
      {"not spent", 1, 0, 1, {"guarded2:InClusterQueue"}},
      {"spent by the first victim", 1, 0, 2, {"casual:InClusterQueue", "guarded2:InClusterQueue"}},
      {"priority comes first", 0, -1, 1, {"guarded2:InClusterQueue"}},
      {"it is no bar", 0, 0, 2, {"casual:InClusterQueue", "guarded2:InClusterQueue"}},
  }));
  CAPTURE(row.name);
  QueueFixture world;
  world.put_node("n1", GENERATE(3, 9));
  world.put(Queue{.name = "team", .quotas = {{.nominal = 3}}, .preemption = lower});
  world.put_budget("guarded", row.allowed);
  world.run({.name = "casual", .queue = "team", .node = ""});
  for (const char* name : {"guarded1", "guarded2"})
    world.run({.name = name, .queue = "team", .priority = row.guarded_priority, .node = "", .app = "guarded"});
  world.run({.name = "urgent", .queue = "team", .gpus = row.wanted, .priority = 9, .node = ""});
  CHECK(world.preempted() == row.victims);
}

}  // namespace
}  // namespace berth::test::eviction_loops_test
