#include <catch2/catch.hpp>
#include <limits>

#include "cache/quota/quota_tree.h"
#include "test/support/queue_fixture.h"

namespace berth::test::fair_sharing_test {
namespace {

using namespace std::chrono_literals;
using cache::UsageLedger;

// A Workload's penalty is half its request.
const api::UsageRules rules{.half_life = 10s, .sampling_interval = 10s};
const api::ObjectKey queue = key_of("queue");
constexpr Time start = Time{} + 1h;

api::Consumption history(int gpus) { return {.resources = {{gpu, Quantity::from_units(gpus)}}}; }

TEST_CASE("a share is the largest borrowed part of any resource, for the queue's weight") {
  struct Row {
    const char* name;
    Job job;
    double weight;
    std::int64_t share;
  };
  const Row row = GENERATE(values<Row>({
      {"within its quota", {.gpus = 2}, 1, 0},
      {"borrows three of ten", {.gpus = 5}, 1, 300},
      {"weighted, and rounded up", {.gpus = 3}, 3, 34},
      {"the scarcer resource", {.gpus = 5, .licences = 2}, 1, 500},
      {"no weight", {.gpus = 3}, 0, std::numeric_limits<std::int64_t>::max()},
      {"no weight, and no loan", {.gpus = 2}, 0, 0},
  }));
  CAPTURE(row.name);
  QueueFixture world;
  world.put(Queue{.name = "idle", .cohort = "lab", .quotas = {{.nominal = 8, .licences = 4}}});
  world.put(Queue{.name = "team", .cohort = "lab", .quotas = {{.nominal = 2}}, .weight = row.weight});
  world.run({.name = "job", .queue = "team", .gpus = row.job.gpus, .licences = row.job.licences});
  CHECK(cache::share_of(*world.queues.quota().current().queue("team")).rounded_up() == row.share);
}

TEST_CASE("spare quota is handed out by weight, at each level of the tree") {
  QueueFixture world({.fair_sharing = config::FairSharing{}});
  world.put(Cohort{.name = "company", .quotas = {{.nominal = 12}}});
  world.put(Cohort{.name = "research", .parent = "company", .weight = 2});
  world.put(Queue{.name = "web", .cohort = "company", .quotas = {{}}});
  world.put(Queue{.name = "speech", .cohort = "research", .quotas = {{}}});
  world.put(Queue{.name = "vision", .cohort = "research", .quotas = {{}}, .weight = 3});
  for (const std::string name : {"web", "speech", "vision"}) {
    for (int i = 0; i < 12; ++i) world.submit({.name = name + std::to_string(i), .queue = name});
  }
  world.settle();
  const auto admitted = [&](const char* name) { return world.queues.quota().cluster_queue_counts(name).admitted; };
  CHECK(std::vector{admitted("web"), admitted("speech"), admitted("vision")} == std::vector{4, 2, 6});
}

TEST_CASE("a sample moves consumption towards present use") {
  struct Row {
    const char* name;
    Duration half_life;
    std::vector<Duration> samples;
    double consumed;
  };
  const Row row = GENERATE(values<Row>({
      {"downtime decays nothing", 10s, {}, 8},
      {"one half-life", 10s, {10s}, 5},
      {"in two steps", 10s, {3s, 10s}, 5},
      {"the clock steps back", 10s, {10s, -1h}, 5},
      {"and no time counts twice", 10s, {10s, 0s, 10s}, 5},
      {"a half-life of zero", 0s, {10s}, 0},
  }));
  CAPTURE(row.name);
  UsageLedger ledger({.half_life = row.half_life});
  ledger.open(queue, history(8));
  ledger.sample(queue, {{gpu, 2}}, start);
  for (const Duration after : row.samples) ledger.sample(queue, {{gpu, 2}}, start + after);
  CHECK(ledger.usage(queue, 1) == Approx(row.consumed));
}

TEST_CASE("tiny steps and tiny amounts still add up") {
  UsageLedger ledger({.half_life = 168h});
  ledger.open(queue, {});
  for (int step = 0; step <= 1000; ++step) ledger.sample(queue, {{api::resource::cpu, 0.01}}, start + step * 1ms);
  CHECK(ledger.consumption(queue).value().resources.get(api::resource::cpu).format() == "11n");
}

TEST_CASE("usage is weighted by resource and by queue") {
  UsageLedger ledger({.half_life = 10s, .resource_weights = {{gpu, 10}}});
  ledger.open(queue,
              api::Consumption{.resources = {{gpu, Quantity::from_units(2)}, {licence, Quantity::from_units(4)}}});
  CHECK(ledger.usage(queue, 2) == 12);
  CHECK(ledger.usage(key_of("idle"), 0) == std::numeric_limits<double>::infinity());
}

TEST_CASE("stored history is read once, and goes with its queue") {
  UsageLedger ledger(rules);
  ledger.open(queue, history(-3));
  CHECK(ledger.usage(queue, 1) == 0);
  ledger.open(queue, history(8));
  CHECK(ledger.usage(queue, 1) == 0);
  ledger.close(queue);
  ledger.charge_penalty(queue, "late", {{gpu, 4}});
  ledger.open(queue, history(8));
  CHECK(ledger.usage(queue, 1) == 8);
}

TEST_CASE("a Workload has one penalty, which settles once") {
  UsageLedger ledger(rules);
  ledger.open(queue, history(8));
  ledger.charge_penalty(queue, "job", {{gpu, 6}});
  ledger.charge_penalty(queue, "job", {{gpu, 4}});
  CHECK(ledger.usage(queue, 1) == Approx(10));
  CHECK(ledger.settle_penalty(queue, "job", {{gpu, 4}}, start));
  CHECK(ledger.usage(queue, 1) == Approx(10));
  CHECK_FALSE(ledger.settle_penalty(queue, "job", {{gpu, 4}}, start));
  CHECK_FALSE(ledger.drop_penalty(queue, "job"));
  CHECK(ledger.usage(queue, 1) == Approx(10));
}

TEST_CASE("a sample that falls between two changes of penalties loses neither, and decays neither") {
  UsageLedger ledger(rules);
  ledger.open(queue, history(8));
  ledger.sample(queue, {}, start);
  ledger.charge_penalty(queue, "dropped", {{gpu, 6}});
  ledger.charge_penalty(queue, "kept", {{gpu, 2}});
  ledger.sample(queue, {}, start + 10s);
  CHECK(ledger.usage(queue, 1) == Approx(4 + 3 + 1));
  ledger.drop_penalty(queue, "dropped");
  CHECK(ledger.usage(queue, 1) == Approx(4 + 1));
}

struct SharedQueue : QueueFixture {
  explicit SharedQueue(api::Amount gpus, bool strict = false) : QueueFixture({.admission_fair_sharing = rules}) {
    put(Queue{.name = "shared", .quotas = {{.nominal = gpus}}, .strict = strict, .by_usage = true});
    for (const char* name : {"a", "b"}) put_local(name, {.cluster_queue = "shared"});
  }
  double usage(const char* name) const { return queues.fair_sharing().past_usage(key_of(name)); }
};

TEST_CASE("LocalQueues take turns within one burst, before any admission is stored") {
  SharedQueue world(4, GENERATE(false, true));
  for (const char* name : {"a1", "a2", "a3", "a4"}) world.submit({.name = name, .queue = "a", .priority = 9});
  for (const char* name : {"b1", "b2", "b3", "b4"}) world.submit({.name = name, .queue = "b"});
  world.decide();
  CHECK(world.running() == Names{"a1", "a2", "b1", "b2"});
}

TEST_CASE("a penalty counts from the decision on, and ends with the Workload's chance of running") {
  SharedQueue world(4);
  world.submit({.name = "job", .queue = "a", .gpus = 4});
  world.decide();
  REQUIRE(world.usage("a") == Approx(2));

  double left = 0;
  SECTION("admitted") {
    world.store();
    world.finish("job");
    left = 2;
  }
  SECTION("admitted later, by a check") {
    const api::Admission admission = world.entry("job").assumed.value();
    world.edit("job", [&](api::Workload& workload) {
      workload.status.admission = admission;
      workload.status.conditions.set(api::condition::quota_reserved, true, "QuotaReserved", "", {.now = world.now});
    });
    CHECK(world.usage("a") == Approx(2));
    world.store();
    world.remove("job");
    left = 2;
  }
  SECTION("refused") { world.queues.forget(key_of("job"), "refused"); }
  SECTION("deleted") { world.remove("job"); }
  SECTION("finished") { world.finish("job"); }
  SECTION("moved") {
    world.edit("job", [](api::Workload& workload) { workload.queue = "b"; });
  }
  SECTION("deactivated") {
    world.edit("job", [](api::Workload& workload) { workload.active = false; });
  }
  SECTION("its LocalQueue is made anew") {
    world.remove_local("a");
    world.put_local("a", {.cluster_queue = "shared"});
    world.store();
  }
  CHECK(world.usage("a") == Approx(left));
}

TEST_CASE("after a restart, what runs is not charged on top of the stored history") {
  SharedQueue world(4);
  world.run({.name = "job", .queue = "a", .gpus = 4});
  world.put_local("a", {.cluster_queue = "shared"}, world.queues.fair_sharing().consumption(key_of("a")));
  world.now += 1h;
  const auto fresh = world.restarted(GENERATE(range(0U, 8U)));
  fresh->settle();
  fresh->queues.fair_sharing().sample(key_of("a"), fresh->now);
  CHECK(fresh->queues.fair_sharing().past_usage(key_of("a")) == Approx(2));
}

TEST_CASE("a ClusterQueue that does not go by usage charges no penalty") {
  QueueFixture world({.admission_fair_sharing = rules});
  world.put(Queue{.name = "plain", .quotas = {{.nominal = 4}}});
  world.run({.name = "job", .queue = "plain"});
  REQUIRE(world.running() == Names{"job"});
  CHECK(world.queues.fair_sharing().past_usage(key_of("plain")) == 0);
}

TEST_CASE("samples are an interval apart, however often they are asked for") {
  SharedQueue world(4);
  world.run({.name = "job", .queue = "a", .gpus = 4});
  CHECK(world.queues.fair_sharing().sample(key_of("a"), world.now + 9s) == world.now + 10s);
  CHECK(world.usage("a") == Approx(2));
  CHECK(world.queues.fair_sharing().sample(key_of("a"), world.now + 10s) == world.now + 20s);
  CHECK(world.usage("a") == Approx(3));
}

TEST_CASE("the LocalQueue that has used least goes first, and one of no weight last") {
  const auto [weight, used, winner] =
      GENERATE(table<double, int, std::string>({{1, 5, "second"}, {10, 5, "first"}, {0, 0, "second"}}));
  SharedQueue world(1);
  world.put_local("one", {.cluster_queue = "shared", .weight = weight}, history(used));
  world.put_local("two", {.cluster_queue = "shared"}, history(1));
  world.submit({.name = "first", .queue = "one", .priority = 9});
  world.run({.name = "second", .queue = "two"});
  CHECK(world.running() == Names{winner});
}

TEST_CASE("victims come first from the LocalQueue that has used most, even if another is gone") {
  QueueFixture world({.admission_fair_sharing = rules});
  world.put(Queue{.name = "shared",
                  .quotas = {{.nominal = 2}},
                  .preemption = {.within_queue = Victims::LowerPriority},
                  .by_usage = true});
  world.put_local("heavy", {.cluster_queue = "shared"}, history(100));
  world.put_local("light", {.cluster_queue = "shared"});
  world.run({.name = "of-heavy", .queue = "heavy"});
  world.run({.name = "of-light", .queue = "light"});
  if (GENERATE(false, true)) world.remove_local("light");
  world.run({.name = "urgent", .queue = "shared", .priority = 9});
  CHECK(world.preempted() == Names{"of-heavy:InClusterQueue"});
}

TEST_CASE("a share counts the flavors that a cohort could borrow from above, though none of its queues has them") {
  QueueFixture world;
  world.put(Cohort{.name = "root", .quotas = {{.nominal = 4}, {.nominal = 12, .flavor = "other"}}});
  world.put(Cohort{.name = "branch", .parent = "root"});
  world.put(Queue{.name = "team", .cohort = "branch", .quotas = {{.nominal = 0}}});
  world.run({.name = "borrows", .queue = "team", .gpus = 4});
  CHECK(cache::share_of(*world.queues.quota().current().queue("team")).rounded_up() == 250);
}

}  // namespace
}  // namespace berth::test::fair_sharing_test
