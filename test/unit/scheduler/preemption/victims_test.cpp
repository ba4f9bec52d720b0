#include <catch2/catch.hpp>

#include "test/support/queue_fixture.h"

namespace berth::test::victims_test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

constexpr api::PreemptionPolicy lower{.within_queue = Victims::LowerPriority};
constexpr api::PreemptionPolicy any{.reclaim = Victims::Any};

Queue member(const char* name, api::Amount nominal, api::PreemptionPolicy policy = {}, const char* cohort = "lab") {
  return {.name = name, .cohort = cohort, .quotas = {{.nominal = nominal}}, .preemption = policy};
}

struct Case {
  const char* name;
  std::vector<Queue> queues;
  // In order. The last is the preemptor.
  std::vector<Job> jobs;
  Names victims;
};

void check(const Case& row, QueueFixture& world) {
  CAPTURE(row.name);
  for (const Queue& queue : row.queues) world.put(queue);
  for (const Job& job : row.jobs) world.run(job);
  CHECK(world.preempted() == row.victims);
  CHECK(world.entry(row.jobs.back().name).accounting.holds_quota() == !row.victims.empty());
}

Job job(const char* name, const char* queue, api::Amount gpus, std::int32_t priority = 0,
        std::optional<Name> node = {}) {
  return {.name = name, .queue = queue, .gpus = gpus, .priority = priority, .node = std::move(node)};
}

TEST_CASE("within a queue, the lowest and newest go, and whoever can be spared stays") {
  const std::vector<Queue> team{member("team", 8, lower, "")};
  QueueFixture world;
  check(GENERATE_COPY(values<Case>({
            {"no policy", {member("team", 8, {}, "")}, {job("a", "team", 8), job("p", "team", 1, 9)}, {}},
            {"equal priority", team, {job("a", "team", 8), job("p", "team", 1)}, {}},
            {"lowest",
             team,
             {job("a", "team", 4, 1), job("b", "team", 4, 2), job("p", "team", 4, 9)},
             {"a:InClusterQueue"}},
            {"newest", team, {job("a", "team", 4), job("b", "team", 4), job("p", "team", 4, 9)}, {"b:InClusterQueue"}},
            {"fill back",
             team,
             {job("a", "team", 1, 1), job("b", "team", 4, 2), job("c", "team", 3, 3), job("p", "team", 4, 9)},
             {"b:InClusterQueue"}},
            {"all would not be enough",
             team,
             {job("a", "team", 4, 1), job("b", "team", 4, 9), job("p", "team", 5, 9)},
             {}},
        })),
        world);
}

TEST_CASE("across a cohort, only borrowers go, and only as the policy allows") {
  const api::PreemptionPolicy both{.within_queue = Victims::LowerPriority, .reclaim = Victims::Any};
  const api::PreemptionPolicy threshold{.reclaim = Victims::Any, .while_borrowing = true, .borrowing_threshold = 5};
  QueueFixture world;
  check(GENERATE_COPY(values<Case>({
            {"priority is no shield",
             {member("own", 4, any), member("guest", 0)},
             {job("a", "guest", 4, 9), job("p", "own", 4)},
             {"a:InCohortReclamation"}},
            {"unless the policy says so",
             {member("own", 4, {.reclaim = Victims::LowerPriority}), member("guest", 0)},
             {job("a", "guest", 4), job("p", "own", 4)},
             {}},
            {"a queue within its quota",
             {member("own", 4, any), member("quiet", 2), member("guest", 0)},
             {job("a", "guest", 4, 9), job("b", "quiet", 2), job("p", "own", 4)},
             {"a:InCohortReclamation"}},
            {"borrowers before its own",
             {member("own", 4, both), member("guest", 0)},
             {job("a", "own", 2), job("b", "guest", 2, 9), job("p", "own", 2, 1)},
             {"b:InCohortReclamation"}},
            {"not in order to borrow",
             {member("own", 2, any), member("guest", 0), member("idle", 2)},
             {job("a", "guest", 4), job("p", "own", 3, 9)},
             {}},
            {"in order to borrow",
             {member("own", 0, threshold), member("guest", 0), member("idle", 2)},
             {job("a", "guest", 2, 5), job("p", "own", 2, 9)},
             {"a:InCohortReclaimWhileBorrowing"}},
            {"above the threshold",
             {member("own", 0, threshold), member("guest", 0), member("idle", 2)},
             {job("a", "guest", 2, 6), job("p", "own", 2, 9)},
             {}},
            {"its own go so that it need not borrow",
             {member("own", 4, both), member("guest", 0)},
             {job("a", "own", 2), job("b", "guest", 2), job("p", "own", 4, 1)},
             {"a:InClusterQueue", "b:InCohortReclamation"}},
            {"but not if it reclaims nothing",
             {member("own", 4, both), member("guest", 0), member("idle", 2)},
             {job("a", "own", 1), job("b", "own", 1), job("c", "own", 1), job("d", "guest", 1), job("p", "own", 3, 1)},
             {"c:InClusterQueue"}},
        })),
        world);
}

TEST_CASE("a subtree reclaims its quota for a queue that borrows within it") {
  QueueFixture world;
  world.put(Cohort{.name = "research", .parent = "company", .quotas = {{.nominal = 4}}});
  world.put(Cohort{.name = "product", .parent = "company"});
  check(GENERATE(values<Case>({
            {"from outside",
             {member("own", 0, any, "research"), member("web", 0, {}, "product")},
             {job("a", "web", 4, 9), job("p", "own", 4)},
             {"a:InCohortReclamation"}},
            {"not from a sibling",
             {member("own", 0, any, "research"), member("sibling", 0, {}, "research")},
             {job("a", "sibling", 4), job("p", "own", 4, 9)},
             {}},
            {"not from a subtree within its quota",
             {member("own", 0, any, "research"), member("web", 0, {}, "product"), member("idle", 2, {}, "product"),
              member("guest", 0, {}, "company")},
             {job("a", "web", 2), job("b", "guest", 4, 9), job("p", "own", 2)},
             {"b:InCohortReclamation"}},
        })),
        world);
}

TEST_CASE("under fair sharing, victims come from the highest share while that evens the shares out") {
  struct Row {
    config::FairSharing strategies;
    Case preemption;
  };
  const std::vector<Queue> lab{member("idle", 8), member("own", 0, any), member("one", 0), member("two", 0)};
  std::vector<Queue> weightless = lab;
  weightless[3].weight = 0;
  const config::FairSharing final_only{.below_initial_share = false};
  const Row row = GENERATE_COPY(values<Row>({
      {{},
       {"highest share",
        lab,
        {job("a", "one", 3, 9), job("b", "one", 3, 9), job("c", "two", 2), job("p", "own", 2)},
        {"b:InCohortFairSharing"}}},
      {{}, {"it would overtake", lab, {job("a", "one", 4), job("b", "two", 4), job("p", "own", 4, 9)}, {}}},
      {final_only, {"final share spares a large job", lab, {job("a", "one", 8), job("p", "own", 2)}, {}}},
      {{}, {"initial share does not", lab, {job("a", "one", 8), job("p", "own", 2)}, {"a:InCohortFairSharing"}}},
      {{},
       {"a weight of zero goes first",
        weightless,
        {job("a", "one", 7), job("b", "two", 1), job("p", "own", 1)},
        {"b:InCohortFairSharing"}}},
      {{},
       {"within its quota",
        {member("own", 4, any), member("one", 0)},
        {job("a", "one", 4), job("p", "own", 4)},
        {"a:InCohortReclamation"}}},
  }));
  QueueFixture world({.fair_sharing = row.strategies});
  check(row.preemption, world);
}

TEST_CASE("victims free the right nodes, or nobody goes") {
  const std::vector<Queue> team{member("team", 100, lower, "")};
  QueueFixture world;
  world.put_node("n1", 8);
  world.put_node("n2", 8);
  check(GENERATE_COPY(values<Case>({
            {"no node would come free",
             team,
             {job("a", "team", 4, 0, "n1"), job("b", "team", 4, 0, "n2"), job("c", "team", 4, 9, "n1"),
              job("d", "team", 4, 9, "n2"), job("p", "team", 8, 5, "")},
             {}},
            {"not the lowest",
             team,
             {job("a", "team", 4, 9, "n1"), job("b", "team", 4, 0, "n1"), job("c", "team", 4, 1, "n2"),
              job("d", "team", 4, 1, "n2"), job("p", "team", 8, 5, "")},
             {"c:InClusterQueue", "d:InClusterQueue"}},
            {"a loan is called in on one node",
             {member("own", 8, any), member("guest", 8)},
             {job("a", "guest", 4, 0, "n1"), job("b", "guest", 4, 0, "n2"), job("c", "guest", 4, 0, "n1"),
              job("d", "guest", 4, 0, "n2"), job("p", "own", 8, 0, "")},
             {"b:InCohortReclamation", "d:InCohortReclamation"}},
            {"a queue within its quota keeps its nodes",
             {member("own", 16, any), member("guest", 16)},
             {job("a", "guest", 8, 0, "n1"), job("b", "guest", 8, 0, "n2"), job("p", "own", 8, 9, "")},
             {}},
        })),
        world);
}

TEST_CASE("an older Workload evicts a newer equal that overtook it") {
  QueueFixture world;
  world.put(member("team", 4, {.within_queue = Victims::LowerOrNewerEqualPriority}, ""));
  for (const Job& each : {job("oldest", "team", 2), job("wide", "team", 4), job("newest", "team", 2)}) world.run(each);
  CHECK(world.running() == Names{"newest", "oldest"});
  world.finish("oldest");
  world.settle();
  CHECK(world.running() == Names{"wide"});
}

TEST_CASE("a waiter looks again when another queue's share grows past its own") {
  QueueFixture world({.fair_sharing = config::FairSharing{}});
  for (const Queue& queue : {member("idle", 7), member("other", 0)}) world.put(queue);
  world.put(member("own", 0, {.reclaim = Victims::LowerPriority}));
  for (const Job& each : {job("first", "other", 4), job("waiter", "own", 4, 5)}) world.run(each);
  REQUIRE(world.running() == Names{"first"});
  world.run(job("second", "other", 1, 9));
  CHECK(world.running() == Names{"second", "waiter"});
}

TEST_CASE("what the victims free is kept for the preemptor while they stop") {
  auto world = std::make_unique<QueueFixture>();
  const bool on_nodes = GENERATE(false, true);
  const std::optional<Name> node = on_nodes ? std::optional<Name>("") : std::nullopt;
  CAPTURE(on_nodes);
  world->put_node("n1", 4);
  world->put(member("team", on_nodes ? 100 : 4, lower, ""));
  world->run(job("victim", "team", 3, 0, node));
  world->submit(job("preemptor", "team", 4, 5, node));
  world->settle(false);
  CHECK(world->preempted() == Names{"victim:InClusterQueue"});
  CHECK_THAT(world->cause("preemptor"), Contains("Pending the preemption of 1 workload(s)"));

  SECTION("against a Workload that would fit now") {
    if (GENERATE(false, true)) world = world->restarted();
    world->submit(job("small", "team", 1, 1, node));
    world->settle(false);
    CHECK(world->running().empty());
    world->settle();
    CHECK(world->running() == Names{"preemptor"});
  }
  SECTION("unless one comes that may preempt it") {
    world->submit(job("higher", "team", 4, 9, node));
    world->settle(false);
    world->settle();
    CHECK(world->running() == Names{"higher"});
    CHECK(world->preempted() == Names{"victim:InClusterQueue"});
  }
  SECTION("until it is withdrawn") {
    world->submit(job("small", "team", 1, 1, node));
    world->settle(false);
    world->remove("preemptor");
    world->settle(false);
    CHECK(world->running() == Names{"small"});
  }
}

TEST_CASE("nobody is evicted for quota that another victim is already freeing") {
  QueueFixture world;
  world.put(member("team", 6, lower, ""));
  world.run(job("bystander", "team", 2, 1));
  world.run(job("victim", "team", 4));
  world.submit(job("first", "team", 2, 5));
  world.submit(job("second", "team", 2, 5));
  world.settle(false);
  CHECK(world.preempted() == Names{"victim:InClusterQueue"});
  world.settle();
  CHECK(world.running() == Names{"bystander", "first", "second"});
}

TEST_CASE("a preemptor that is overtaken in a StrictFIFO queue keeps nothing from the new head") {
  QueueFixture world;
  world.put(Queue{.name = "own", .cohort = "lab", .quotas = {{.nominal = 4}}, .preemption = any, .strict = true});
  world.put(member("guest", 0));
  world.run(job("borrower", "guest", 4));
  world.submit(job("first", "own", 4));
  world.settle(false);
  world.submit(job("urgent", "own", 4, 9));
  world.settle();
  CHECK(world.running() == Names{"urgent"});
}

TEST_CASE("a ring of Workloads that may each evict the next is cut") {
  const api::PreemptionPolicy all{
      .within_queue = Victims::LowerPriority, .reclaim = Victims::Any, .while_borrowing = true};
  QueueFixture world;
  world.put(member("a", 3, all));
  world.put(member("b", 1, all));
  world.put(member("idle", 2));
  // Within its quota, outranked at home, and outranked while borrowing.
  for (const Job& each : {job("modest", "a", 3, 0), job("large", "a", 6, 1), job("urgent", "b", 4, 3)}) {
    REQUIRE_NOTHROW(world.run(each));
  }
  CHECK(world.running().size() == 1);
}

TEST_CASE("a minimum run time counts from the stored admission, and wakes the preemptor as it ends") {
  auto world = std::make_unique<QueueFixture>();
  world->put(member("own", 4, any));
  world->put(Queue{.name = "guest", .cohort = "lab", .quotas = {{}}, .min_runtime = 10min});
  world->run(job("borrower", "guest", 4));
  const Time safe_until = world->now + 10min;
  world->run(job("mine", "own", 4));

  world->now = safe_until - 1s;
  world = world->restarted();
  world->settle();
  CHECK(world->running() == Names{"borrower"});
  CHECK(world->queues.pending().next_retry() == safe_until);
  world->now = safe_until;
  world->settle();
  CHECK(world->running() == Names{"mine"});
}

TEST_CASE("a small loan is called in on the one node that it can clear, behind many that it cannot") {
  constexpr int nodes = 40;
  QueueFixture world(GENERATE(config::Configuration{}, config::Configuration{.fair_sharing = config::FairSharing{}}));
  world.add_nodes(nodes);
  for (const Queue& queue : {member("own", 8, any), member("guest", 4 * (nodes - 1)), member("fixed", 4 * (nodes - 1))})
    world.put(queue);
  for (const char* name : {"oldest", "next"}) world.run(job(name, "guest", 4, 0, "n1"));
  for (int i = 2; i <= nodes; ++i) {
    const std::string node = "n" + std::to_string(i);
    for (const std::string queue : {"guest", "fixed"})
      world.run(job((queue + node).c_str(), queue.c_str(), 4, 0, node));
  }
  world.run(job("p", "own", 8, 0, ""));
  CHECK(world.preempted() == Names{"next:InCohortReclamation", "oldest:InCohortReclamation"});
}

TEST_CASE("a large gang evicts as many as it needs, and no more") {
  constexpr int nodes = 40;
  QueueFixture world;
  world.add_nodes(nodes);
  world.put(member("team", 1000, lower, ""));
  for (int i = 0; i < 2 * nodes; ++i) world.run(placed("low" + std::to_string(i), 4));
  const int pods = GENERATE(64, 75, 160);
  world.run({.name = "gang", .queue = "team", .gpus = 2, .priority = 1, .pods = pods, .node = ""});
  CHECK(world.runs("gang"));
  CHECK(std::ssize(world.preempted()) == (pods + 1) / 2);
}

TEST_CASE("borrowing in another flavor makes a queue lose room only if the flavors can share nodes") {
  const bool are_apart = GENERATE(false, true);
  CAPTURE(are_apart);
  QueueFixture world;
  world.add_nodes(2);
  const auto put_flavor = [&](const Name& name, const api::Labels& labels) {
    world.put(shared(api::ResourceFlavor{.meta = {.key = {.name = name}}, .spec = {.node_labels = labels}}));
  };
  put_flavor("first", {{api::label::hostname, "n1"}});
  put_flavor("second", are_apart ? api::Labels{{api::label::hostname, "n2"}} : api::Labels());
  world.put(Queue{.name = "own", .cohort = "lab", .quotas = {{.nominal = 8, .flavor = "first"}}, .preemption = any});
  world.put(Queue{.name = "lender", .cohort = "lab", .quotas = {{.nominal = 8, .flavor = "second"}}});
  world.put(Queue{.name = "guest",
                  .cohort = "lab",
                  .quotas = {{.nominal = 8, .flavor = "first"}, {.nominal = 0, .flavor = "second"}}});
  world.run(job("within-quota", "guest", 8, 0, ""));
  world.run(job("borrows", "guest", 8, 0, ""));
  REQUIRE(world.flavor("borrows") == "second");
  world.run(job("p", "own", 8, 0, ""));
  CHECK(world.preempted() == (are_apart ? Names{} : Names{"within-quota:InCohortReclamation"}));
}

}  // namespace
}  // namespace berth::test::victims_test
