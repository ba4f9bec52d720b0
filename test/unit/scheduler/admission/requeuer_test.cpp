// What a change wakes: everyone whom it helps, and few others.

#include <catch2/catch.hpp>
#include <random>

#include "test/support/queue_fixture.h"

namespace berth::test::requeuer_test {
namespace {

// Amounts are in thousandths of a GPU here, so that jobs can differ a little.
constexpr api::Amount one = 1024;

Name named(const char* kind, int index) { return kind + std::to_string(index); }

TEST_CASE("a job's end costs a few tries, however many nearly alike Workloads wait") {
  struct Row {
    const char* name;
    api::Amount quota;
    api::PreemptionPolicy preemption{};
  };
  const Row row = GENERATE(values<Row>({
      {"for quota", 2 * one},
      {"for room", 100 * one},
      {"with a right to reclaim that they cannot use", 2 * one, {.reclaim = Victims::Any}},
  }));
  CAPTURE(row.name);
  QueueFixture world;
  world.config.scheduler.reserve_after = std::chrono::hours{10};
  world.put_node("n1", 2 * one);
  world.put(Queue{.name = "team", .cohort = "all", .quotas = {{.nominal = row.quota}}, .preemption = row.preemption});
  world.put(Queue{.name = "lender", .cohort = "all", .quotas = {{.nominal = 1}}});
  world.put(Queue{.name = "borrower", .cohort = "all", .quotas = {{.nominal = 0}}});
  world.run({.name = "borrows", .queue = "borrower"});
  for (int i = 0; i < 100; ++i) world.submit(placed(named("job", i), one + 1 + i));
  world.settle();

  for (int i = 0; i < 3; ++i) {
    REQUIRE(world.runs(named("job", i)));
    world.finish(named("job", i));
    CHECK(world.decide() <= 2);
    world.settle();
  }
}

TEST_CASE("a Workload that is a little too large lets a smaller one on its list start") {
  QueueFixture world;
  world.put(Queue{.name = "team", .quotas = {{.nominal = (2 * one) + 10}}});
  for (const char* name : {"stays", "goes"}) world.run({.name = name, .queue = "team", .gpus = one});
  world.run({.name = "larger", .queue = "team", .gpus = one + 20});
  world.run({.name = "smaller", .queue = "team", .gpus = one + 5});
  world.finish("goes");
  world.settle();
  CHECK(world.running() == Names{"smaller", "stays"});
}

TEST_CASE("among many nearly alike Workloads, nobody is left asleep who could start") {
  const unsigned seed = GENERATE(range(Catch::rngSeed(), Catch::rngSeed() + 40));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto pick = [&](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
  config::Configuration config;
  config.scheduler.reserve_after = std::chrono::seconds{seed % 2 == 0 ? 5 : 100'000};
  if (seed % 5 == 0) config.fair_sharing.emplace();
  if (seed % 3 == 0) config.admission_fair_sharing = {.half_life = std::chrono::minutes{1}};
  QueueFixture world(config);
  for (int i = 0; i < 4; ++i) world.put_node(named("node", i), (4 * one) + pick(0, 200));
  const bool preempts = pick(0, 1) == 0;
  for (int i = 0; i < 2; ++i) {
    world.put(Queue{.name = named("queue", i),
                    .cohort = "all",
                    .quotas = {{.nominal = pick(5, 12) * one}},
                    .preemption = {.within_queue = preempts ? Victims::LowerPriority : Victims::Never,
                                   .reclaim = preempts ? Victims::Any : Victims::Never},
                    .backfill = pick(0, 3) == 0,
                    .by_usage = true});
    world.put_local(named("other", i), {.cluster_queue = named("queue", i)});
  }

  for (int step = 0; step < 80; ++step) {
    CAPTURE(step);
    world.run({.name = named("job", step),
               .queue = named(pick(0, 1) == 0 ? "queue" : "other", pick(0, 1)),
               .gpus = (pick(1, 2) * one) + pick(0, 100),
               .priority = pick(0, 3) / 3,
               .pods = pick(1, 2),
               .node = "",
               .seconds = pick(0, 1) == 0 ? std::optional(5000) : std::nullopt});
    if (step < 25) continue;
    const Names before = world.running();
    world.finish(before.at(random() % before.size()));
    world.settle();
    if (step % 8 != 0) continue;
    // The forecasts for the queues' heads are paced.
    world.wait(2);
    const Names running = world.running();
    for (const auto& [name, queue] : world.cluster_queues) world.wake_all_in(name);
    world.settle();
    REQUIRE(world.running() == running);
  }
}

TEST_CASE("freed room wakes unqueued pods that are nearly alike one at a time, and loses none") {
  QueueFixture world;
  world.put_node("n1", (3 * one) + 100);
  world.put_pod("in-the-way", 3 * one, 0, "n1");
  for (int i = 0; i < 50; ++i) world.put_pod(named("pod", i), one + (i == 1 ? 120 : i % 10), 0);
  world.settle();
  REQUIRE(world.notices.size() == 50);

  world.notices.clear();
  world.remove_pod("in-the-way");
  world.settle();
  // The second is larger than the rest, and leaves no room for a third.
  CHECK(world.bound.size() == 2);
  CHECK(world.notices.size() <= 2);
  world.remove_pod("pod1");
  world.settle();
  CHECK(world.bound.size() == 4);
}

TEST_CASE("a head that a cohort's edit puts beyond all quota stops blocking its queue") {
  QueueFixture world;
  world.put(Cohort{.name = "all", .quotas = {{.nominal = 4}}});
  world.put(Queue{.name = "team", .cohort = "all", .quotas = {{.nominal = 4}}, .backfill = true});
  world.run({.name = "runs", .queue = "team", .gpus = 2});
  world.run({.name = "head", .queue = "team", .gpus = 8});
  world.put(Cohort{.name = "all"});
  world.settle();
  CHECK(world.cause("head").contains("maximum capacity"));
}

TEST_CASE("a Workload that had nobody to evict preempts once a pod that was in its way too has left") {
  QueueFixture world;
  world.put_node("n1", 8);
  world.put(
      Queue{.name = "team", .quotas = {{.nominal = 100}}, .preemption = {.within_queue = Victims::LowerPriority}});
  world.put_pod("unqueued", 4, 0, "n1");
  world.run({.name = "waiter", .queue = "team", .gpus = 8, .priority = 1, .node = ""});
  world.run(placed("later", 4));
  REQUIRE(world.running() == Names{"later"});
  world.remove_pod("unqueued");
  world.settle();
  CHECK(world.running() == Names{"waiter"});
}

// Many nearly alike Workloads lack quota while `limiter` runs, and then lack room while the pod `squatter` does.
struct TwoCauses : QueueFixture {
  TwoCauses() {
    config.scheduler.reserve_after = std::chrono::minutes{10};
    put_node("n1", 2 * one);
    put(Queue{.name = "team", .quotas = {{.nominal = 10 * one}}});
    put_pod("squatter", one + 200, 0, "n1");
    run({.name = "limiter", .queue = "team", .gpus = 10 * one});
    for (int i = 0; i < 100; ++i) submit(placed(named("job", i), one + 1 + i));
    settle();
  }
};

TEST_CASE("when a list comes to wait for something else, one Workload is tried at once and the others in a while") {
  TwoCauses world;
  const auto change_cause = [&](bool lacks_quota) {
    lacks_quota ? world.submit({.name = "limiter", .queue = "team", .gpus = 10 * one, .priority = 1})
                : world.remove("limiter");
    if (lacks_quota) world.remove_pod("squatter");
    return world.decide();
  };
  REQUIRE(world.cause("job99").contains("insufficient unused quota"));
  change_cause(false);
  CHECK(world.cause("job99").contains("no room on the nodes"));

  CHECK(change_cause(true) <= 2);
  CHECK(world.cause("job0").contains("insufficient unused quota"));
  CHECK(world.cause("job99").contains("no room on the nodes"));
  world.wait(5);
  CHECK(world.cause("job99").contains("insufficient unused quota"));
}

TEST_CASE("each Workload of a list gets room kept for it in its turn") {
  TwoCauses world;
  world.remove("limiter");
  world.settle();
  world.wait(601);
  for (int i = 0; i < 3; ++i) {
    CAPTURE(i);
    REQUIRE(world.told(named("job", i)).contains("Room is kept for it"));
    world.remove(named("job", i));
    world.settle();
  }
}

TEST_CASE("a Workload that no node could hold does not speak for a smaller one that fits") {
  QueueFixture world;
  world.put_node("n1", one + 10);
  world.put(Queue{.name = "team", .quotas = {{.nominal = 2 * one}}});
  world.run({.name = "limiter", .queue = "team", .gpus = 2 * one});
  world.run(placed("larger", one + 20));
  world.run(placed("smaller", one + 5));
  world.finish("limiter");
  world.settle();
  CHECK(world.running() == Names{"smaller"});
}

TEST_CASE("a Workload that a ResourceQuota refuses is tried again only for a change in its namespace") {
  QueueFixture world;
  world.add_nodes(1);
  world.put(Queue{.name = "team", .quotas = {{.nominal = 8}}});
  const api::ObjectKey foreign{"other", "pod"};
  world.put(shared(api::ResourceQuota{.meta = {.key = {"other", "its-ceiling"}}}));
  world.put(shared(api::Pod{.meta = {.key = foreign, .uid = "pod"}, .node_name = "n1", .requests = {{gpu, 1}}}));
  world.put_resource_quota(1);
  world.put_pod("own", 1, 0, "n1");
  world.run(placed("job", 1));
  REQUIRE(world.running().empty());

  world.erase<api::Pod>(foreign);
  CHECK(world.decide() == 0);
  world.remove_pod("own");
  world.settle();
  CHECK(world.running() == Names{"job"});
}

TEST_CASE("no time to retry at is kept for a Workload that has gone") {
  QueueFixture world;
  world.put(Queue{.name = "team", .quotas = {{.nominal = 8}}});
  world.add_nodes(1);
  world.put_pod("in-the-way", 1, 0, "n1");
  world.run(placed("job", 8));
  REQUIRE(world.queues.pending().next_retry());
  world.remove("job");
  CHECK(!world.queues.pending().next_retry());
}

}  // namespace
}  // namespace berth::test::requeuer_test
