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
  using Nodes = decltype(scheduler::HoldLedger::Releases::nodes);
  scheduler::HoldLedger ledger;
  const Hold* held = &ledger.put(on(0), jobs.nodes);
  CHECK(&ledger.put(on(0), jobs.nodes) == held);
  CHECK(ledger.take_releases().nodes.empty());

  ledger.put(on(1), jobs.nodes);
  auto released = ledger.take_releases();
  CHECK((released.nodes == Nodes{{{}, {0}}} && released.owners.empty()));

  ledger.end(Starved, key_of("owner"), jobs.nodes);
  released = ledger.take_releases();
  CHECK((released.nodes == Nodes{{{}, {1}}} && released.owners == std::vector{key_of("owner")}));
  CHECK(ledger.count(Starved) == 0);
}

}  // namespace
}  // namespace berth::test::hold_ledger_test
