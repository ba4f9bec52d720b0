#include <catch2/catch.hpp>

#include "test/support/queue_fixture.h"

namespace berth::test::admitter_test {
namespace {

using Catch::Contains;

Queue member(const char* name, Quota quota) { return {.name = name, .cohort = "lab", .quotas = {quota}}; }

TEST_CASE("a queue gets its own quota, and what the limits let it borrow") {
  struct Row {
    const char* name;
    Quota own;
    Quota neighbours;
    api::Amount neighbour_uses;
    api::Amount most;
  };
  const Row row = GENERATE(values<Row>({
      {"all that is idle", {.nominal = 2}, {.nominal = 6}, 1, 7},
      {"a borrowing limit", {.nominal = 2, .borrow = 3}, {.nominal = 6}, 1, 5},
      {"no borrowing", {.nominal = 2, .borrow = 0}, {.nominal = 6}, 0, 2},
      {"a lending limit", {.nominal = 2}, {.nominal = 6, .lend = 3}, 1, 5},
      {"the lender uses part of what it lends", {.nominal = 2}, {.nominal = 6, .lend = 3}, 5, 3},
      {"its own is borrowed", {.nominal = 4}, {.nominal = 1}, 4, 1},
      {"what it does not lend stays its own", {.nominal = 4, .lend = 1}, {.nominal = 1}, 2, 3},
  }));
  CAPTURE(row.name);
  QueueFixture world;
  world.put(member("own", row.own));
  world.put(member("neighbour", row.neighbours));
  world.run({.name = "busy", .queue = "neighbour", .gpus = row.neighbour_uses});
  world.run({.name = "over", .queue = "own", .gpus = row.most + 1});
  world.run({.name = "exact", .queue = "own", .gpus = row.most});
  CHECK(world.running() == Names{"busy", "exact"});
}

TEST_CASE("a Workload that awaits its preview holds up unqueued pods only just after a start") {
  const bool has_run = GENERATE(false, true);
  QueueFixture world;
  world.queues.expect_previews();
  world.put(Queue{.name = "team", .quotas = {{.nominal = 4}}});
  world.put_node("a", 4);
  if (has_run) world.decide();
  world.submit({.name = "job", .queue = "team", .node = ""});
  world.edit("job", [](api::Workload& job) { job.meta.controller = {.api_version = "batch/v1", .kind = "Job"}; });
  world.put_pod("unqueued", 1, 0);

  bool is_bound = false;
  const auto result = world.scheduler.cycle({world.now, {}}, [&](const scheduler::Decisions& decisions) {
    is_bound |= !decisions.bindings.empty();
    return true;
  });
  CHECK(is_bound == has_run);
  if (has_run) return;
  CHECK(result.pace == scheduler::CycleResult::Pace::SlowDown);
  world.queues.set_preview(key_of("job"), std::make_shared<const cache::Preview>());
  world.decide();
  CHECK(world.bound.contains("unqueued"));
}

TEST_CASE("a Workload that awaits its preview is not overtaken by a UID") {
  struct Row {
    const char* name;
    api::Amount gpus;
    std::int32_t priority;
    const char* winner;
  };
  const Row row = GENERATE(values<Row>({
      {"another shape", 2, 0, "first"},
      {"the same shape", 3, 0, "first"},
      {"a higher priority", 2, 1, "later"},
  }));
  const bool is_strict = GENERATE(false, true);
  CAPTURE(row.name, is_strict);
  QueueFixture world;
  world.queues.expect_previews();
  world.put(Queue{.name = "team", .quotas = {{.nominal = 4}}, .strict = is_strict});
  world.put_node("a", 4);
  const auto submit = [&](const Job& job, const char* uid) {
    world.submit(job);
    world.edit(job.name, [&](api::Workload& workload) {
      workload.meta.controller = {.api_version = "batch/v1", .kind = "Job"};
      workload.meta.created = Time{};
      workload.meta.uid = uid;
    });
    world.scheduler.cycle({world.now, {}}, [](const scheduler::Decisions& /*decisions*/) { return true; });
  };
  submit({.name = "first", .queue = "team", .gpus = 3, .node = ""}, "z");
  submit({.name = "later", .queue = "team", .gpus = row.gpus, .priority = row.priority, .node = ""}, "a");

  for (const char* name : {"later", "first"})
    world.queues.set_preview(key_of(name), std::make_shared<const cache::Preview>());
  world.decide();
  CHECK(world.running() == Names{row.winner});
}

TEST_CASE("a cause names the resource, the amount needed and the amount free") {
  struct Row {
    const char* name;
    Job job;
    const char* cause;
  };
  const Row row = GENERATE(values<Row>({
      {"quota in use",
       {.queue = "team", .gpus = 3},
       "example.com/gpu in flavor default, 2 more needed (3 needed, 1 free)"},
      {"beyond the quota", {.queue = "team", .gpus = 5}, "maximum capacity (5 needed, 4 at most, 1 free)"},
      {"a product near 2^64", {.queue = "team", .gpus = api::Amount{1} << 62, .pods = 4}, "too large to count"},
      {"even in part", {.queue = "team", .pods = 9, .min_pods = 2}, "(2 needed, 1 free), even with the fewest pods"},
      {"no nodes", {.queue = "team", .node = ""}, "no room on the nodes of flavor default"},
      {"no such queue", {.queue = "misspelt"}, "LocalQueue misspelt doesn't exist"},
  }));
  CAPTURE(row.name);
  QueueFixture world;
  world.put(Queue{.name = "team", .quotas = {{.nominal = 4}}});
  world.run({.name = "holder", .queue = "team", .gpus = 3});
  Job job = row.job;
  job.name = "waiter";
  world.run(job);
  CHECK(world.running() == Names{"holder"});
  CHECK_THAT(world.cause("waiter"), Contains(row.cause));
}

TEST_CASE("only BestEffortFIFO lets a small Workload pass a blocked one") {
  const bool strict = GENERATE(false, true);
  QueueFixture world;
  world.put(Queue{.name = "team", .quotas = {{.nominal = 4}}, .strict = strict});
  world.run({.name = "holder", .queue = "team", .gpus = 3});
  world.run({.name = "large", .queue = "team", .gpus = 4});
  world.run({.name = "small", .queue = "team"});
  CHECK(world.running() == (strict ? Names{"holder"} : Names{"holder", "small"}));
  world.run({.name = "urgent", .queue = "team", .priority = 1});
  CHECK(world.running() == (strict ? Names{"holder", "urgent"} : Names{"holder", "small"}));
}

TEST_CASE("among heads, borrowing less beats priority, and priority beats age") {
  struct Row {
    const char* name;
    api::Amount second_nominal;
    std::int32_t first_priority;
    std::int32_t second_priority;
    const char* winner;
  };
  const Row row = GENERATE(values<Row>({
      {"age", 0, 0, 0, "first"},
      {"priority", 0, 0, 1, "second"},
      {"its own quota", 2, 9, 0, "second"},
  }));
  CAPTURE(row.name);
  QueueFixture world;
  world.put(member("a", {}));
  world.put(member("b", {.nominal = row.second_nominal}));
  world.put(member("idle", {.nominal = 2 - row.second_nominal}));
  world.submit({.name = "first", .queue = "a", .gpus = 2, .priority = row.first_priority});
  world.run({.name = "second", .queue = "b", .gpus = 2, .priority = row.second_priority});
  CHECK(world.running() == Names{row.winner});
}

TEST_CASE("borrowers leave a blocked StrictFIFO head the quota that is its own, and no more") {
  QueueFixture world;
  world.put(Queue{.name = "owner", .cohort = "lab", .quotas = {{.nominal = 4}}, .strict = true});
  world.put(member("guest", {}));
  world.run({.name = "borrower", .queue = "guest", .gpus = 2});
  world.run({.name = "blocked", .queue = "owner", .gpus = 4});
  world.run({.name = "late", .queue = "guest"});
  CHECK(world.running() == Names{"borrower"});
  CHECK_THAT(world.cause("late"),
             Contains("kept for Workload team/blocked, the head of StrictFIFO ClusterQueue owner (1 needed, 0 free)"));

  SECTION("the head starts once the loan ends") {
    world.finish("borrower");
    world.settle();
    CHECK(world.running() == Names{"blocked"});
  }
  SECTION("the borrower starts once the head is withdrawn") {
    world.remove("blocked");
    world.settle();
    CHECK(world.running() == Names{"borrower", "late"});
  }
  SECTION("a third queue's quota can be borrowed") {
    world.put(member("third", {.nominal = 3}));
    world.settle();
    CHECK(world.running() == Names{"blocked", "borrower", "late"});
  }
}

TEST_CASE("flavorFungibility chooses between borrowing, preempting and the next flavor") {
  struct Row {
    const char* name;
    api::Fungibility fungibility;
    std::vector<const char*> flavors;
    const char* chosen;
  };
  const api::Fungibility neither{.avoid_borrowing = true};
  const Row row = GENERATE_COPY(values<Row>({
      {"borrows by default", {}, {"lent", "free"}, "lent"},
      {"does not preempt by default", {}, {"taken", "lent"}, "lent"},
      {"avoids borrowing", neither, {"lent", "free"}, "free"},
      {"may stop to preempt", {.avoid_preemption = false}, {"taken", "free"}, "taken"},
      {"borrowing over preemption", neither, {"taken", "lent"}, "lent"},
      {"preemption over borrowing", {.avoid_borrowing = true, .prefer_preemption = true}, {"lent", "taken"}, "taken"},
      {"neither if it can", {.avoid_borrowing = true, .prefer_preemption = true}, {"lent", "taken", "free"}, "free"},
  }));
  CAPTURE(row.name);
  QueueFixture world;
  Queue team{.name = "team",
             .cohort = "lab",
             .quotas = {{.nominal = 2, .flavor = "taken"}},
             .preemption = {.within_queue = Victims::LowerPriority},
             .fungibility = row.fungibility};
  world.put(team);
  world.put(member("lender", {.nominal = 2, .flavor = "lent"}));
  world.run({.name = "low", .queue = "team", .gpus = 2});
  team.quotas.clear();
  for (const std::string_view flavor : row.flavors)
    team.quotas.push_back({.nominal = flavor == "lent" ? 0 : 2, .flavor = flavor});
  world.put(team);

  world.run({.name = "high", .queue = "team", .gpus = 2, .priority = 1});
  CHECK(world.flavor("high") == row.chosen);
}

TEST_CASE("a Workload that allows fewer pods gets as many as both quota and nodes have") {
  const auto [quota, node, pods] =
      GENERATE(table<api::Amount, api::Amount, int>({{20, 20, 8}, {5, 20, 5}, {20, 3, 3}}));
  QueueFixture world;
  world.put_node("n1", node);
  world.put(Queue{.name = "team", .quotas = {{.nominal = quota}}});
  world.run({.name = "job", .queue = "team", .pods = 8, .min_pods = 2, .node = ""});
  REQUIRE(world.running() == Names{"job"});
  CHECK(world.entry("job").admission()->pod_sets.front().count == pods);
}

TEST_CASE("an inadmissible Workload is tried again only after a change that can help it") {
  QueueFixture world;
  world.put(Queue{.name = "team", .quotas = {{.nominal = 4}}});
  world.put(Queue{.name = "apart", .quotas = {{.nominal = 4}}});
  for (const char* name : {"one", "two"}) world.run({.name = name, .queue = "team", .gpus = 2});
  world.run({.name = "elsewhere", .queue = "apart"});
  for (const char* name : {"large-1", "large-2", "large-3"}) world.run({.name = name, .queue = "team", .gpus = 4});

  world.put_node("n1", 8);
  world.finish("elsewhere");
  world.finish("one");
  CHECK(world.decide() == 0);
  world.finish("two");
  // The first is admitted, and the others are seen to lack quota again without being tried.
  CHECK(world.decide() == 1);
  CHECK(world.running() == Names{"large-1"});
}

TEST_CASE("a cycle of cohorts stops its queues until it is broken") {
  QueueFixture world;
  world.put(member("team", {.nominal = 1}));
  world.put(Cohort{.name = "lab", .parent = "company"});
  world.put(Cohort{.name = "company", .parent = "lab"});
  world.run({.name = "job", .queue = "team"});
  CHECK(world.queues.active_condition("team")->reason.str() == "CohortCycle");
  CHECK(world.running().empty());

  world.put(Cohort{.name = "company"});
  world.settle();
  CHECK(world.running() == Names{"job"});
}

TEST_CASE("an admission that cannot be stored gives its quota to the next") {
  QueueFixture world;
  world.put(Queue{.name = "team", .quotas = {{.nominal = 1}}});
  world.submit({.name = "first", .queue = "team"});
  world.submit({.name = "second", .queue = "team"});
  world.decide();
  REQUIRE(world.running() == Names{"first"});

  SECTION("refused") { world.queues.forget(key_of("first"), "refused"); }
  SECTION("edited meanwhile") {
    world.edit("first", [](api::Workload& workload) { workload.priority = -1; });
  }
  world.decide();
  CHECK(world.running() == Names{"second"});
}

TEST_CASE("quotas near 2^63 add up without wrapping") {
  constexpr api::Amount huge = api::uncountable - 1;
  QueueFixture world;
  for (const char* name : {"a", "b", "c"}) world.put(member(name, {.nominal = huge}));
  for (const char* name : {"1", "2", "3", "4"}) world.run({.name = name, .queue = "a", .gpus = huge});
  CHECK(world.running() == Names{"1", "2", "3"});
  for (const char* name : {"1", "2", "3", "4"}) world.remove(name);
  CHECK(world.queues.quota().cluster_queue_counts("a") == cache::QueueCounts{});
}

}  // namespace
}  // namespace berth::test::admitter_test
