#include <catch2/catch.hpp>

#include "scheduler/holds/hold_ledger.h"
#include "test/support/queue_fixture.h"

namespace berth::test::hold_ledger_test {
namespace {

using scheduler::Contender;
using scheduler::Hold;
using enum scheduler::HoldKind;

// Nothing has quota, so every job stays pending.
struct PendingJobs : QueueFixture {
  PendingJobs() {
    put(Queue{.name = "own", .cohort = "all", .quotas = {{}}});
    put(Queue{.name = "sibling", .cohort = "all", .quotas = {{}}});
    put(Queue{.name = "lender", .cohort = "all", .quotas = {{}}, .preemption = {.reclaim = Victims::Any}});
    put(Queue{.name = "stranger", .quotas = {{}}});
    submit({.name = "older", .queue = "own"});
    submit({.name = "older-sibling", .queue = "sibling"});
    submit({.name = "owner", .queue = "own"});
    submit({.name = "younger", .queue = "own"});
    submit({.name = "urgent", .queue = "sibling", .priority = 1});
    for (const char* queue : {"sibling", "lender", "stranger"}) submit({.name = queue, .queue = queue});
  }

  Hold hold(scheduler::HoldKind kind) const {
    return {.kind = kind,
            .owner = key_of("owner"),
            .order = entry("owner").accounting.order,
            .start = now + std::chrono::hours{1},
            .queue = "own"};
  }
};

TEST_CASE("whom each kind of hold binds") {
  struct Row {
    const char* name;
    scheduler::HoldKind kind;
    const char* contender;
    bool binds;
    bool hold_borrows = false;
    bool passes = false;
    bool is_starved = false;
    std::optional<int> minutes_to_run{};
  };
  const Row row = GENERATE(values<Row>({
      {"a permanent hold binds anybody", Preemptor, "urgent", true},
      {"even one that ends in time", Repair, "stranger", true, false, false, false, 1},
      {"but not its owner", Preemptor, "owner", false},
      {"a later head of the cohort", LentQuota, "sibling", true},
      {"an earlier head of the cohort", LentQuota, "older-sibling", false},
      {"another cohort's head", LentQuota, "stranger", false},
      {"the owner's own queue", LentQuota, "younger", false},
      {"behind the starved", Starved, "younger", true},
      {"ahead of it in its queue", Starved, "older", false},
      {"older, in another queue", Starved, "older-sibling", true},
      {"older, and starved too", Starved, "older-sibling", false, false, false, true},
      {"of higher priority", Starved, "urgent", false},
      {"a lender, while the owner borrows nothing", Starved, "lender", true},
      {"a lender that could reclaim from the owner", Starved, "lender", false, true},
      {"ending as the owner starts", Starved, "younger", false, false, false, false, 60},
      {"ending a minute later", Starved, "younger", true, false, false, false, 61},
      {"passing the head", BackfillHead, "younger", true, false, true},
      {"passing it, and ending in time", BackfillHead, "younger", false, false, true, false, 60},
      {"not passing it", BackfillHead, "sibling", false},
  }));
  CAPTURE(row.name);
  const PendingJobs jobs;
  Hold hold = jobs.hold(row.kind);
  hold.borrow_level = row.hold_borrows ? 1 : 0;
  const cache::WorkloadInfo& entry = jobs.entry(row.contender);
  const Contender contender{.entry = entry,
                            .queues = jobs.queues,
                            .end = row.minutes_to_run.transform(
                                [&](int minutes) -> Time { return jobs.now + std::chrono::minutes{minutes}; }),
                            .passes = row.passes ? key_of("owner") : api::ObjectKey{},
                            .is_starved = row.is_starved,
                            .head_order = entry.accounting.order};
  CHECK(binds(hold, contender) == row.binds);
}

TEST_CASE("the ledger releases a hold when it moves or ends, and not when it is only renewed") {
  PendingJobs jobs;
  for (const char* node : {"a", "b"}) jobs.put_node(node, 1);
  const auto pod = std::make_shared<const api::Pod>();
  const auto on = [&](cache::NodeId node) {
    Hold hold = jobs.hold(Starved);
    hold.pods = {{pod, node}};
    return hold;
  };
  using Nodes = std::vector<cache::NodeId>;
  scheduler::HoldLedger ledger;
  const Hold* held = &ledger.put(on(0), jobs.nodes);
  CHECK(&ledger.put(on(0), jobs.nodes) == held);
  CHECK(ledger.take_releases().by_queue.empty());

  ledger.put(on(1), jobs.nodes);
  auto released = ledger.take_releases();
  CHECK((released.by_queue.at({}).nodes == Nodes{0} && released.owners.empty()));

  ledger.end(Starved, key_of("owner"), jobs.nodes);
  released = ledger.take_releases();
  CHECK((released.by_queue.at({}).nodes == Nodes{1} && released.owners == std::vector{key_of("owner")}));
  CHECK(ledger.count(Starved) == 0);
}

TEST_CASE("a hold for many pods on one node is one nominee, and keeps their pod slots too") {
  QueueFixture world;
  world.config.scheduler.reserve_after = std::chrono::seconds{1};
  world.put_node("n1", 1000);
  world.put(Queue{.name = "team", .quotas = {{.nominal = 1000}}});
  world.run(placed("first", 1, 30));
  world.run(placed("gang", 1, 100));
  world.wait(2);
  const scheduler::Hold* hold = world.context_of("gang").holds.find(scheduler::HoldKind::Starved, key_of("gang"));
  REQUIRE(hold != nullptr);
  CHECK((hold->pods.size() == 100 && hold->nominees.size() == 1));
  // The node has GPUs for all of them, but only 110 slots.
  world.run(placed("later", 1));
  CHECK(world.running() == Names{"first"});
  world.finish("first");
  world.settle();
  CHECK(world.running() == Names{"gang", "later"});
}

}  // namespace
}  // namespace berth::test::hold_ledger_test
