// Who is tried and who is told as a line moves.

#include <catch2/catch.hpp>
#include <set>
#include <vector>

#include "test/support/queue_fixture.h"

namespace berth::test::pending_queue_test {
namespace {

TEST_CASE("each head of a StrictFIFO queue in turn keeps borrowers from its quota, even if it is like the last") {
  QueueFixture world;
  world.put(Queue{.name = "owner", .cohort = "all", .quotas = {{.nominal = 8}}, .strict = true});
  world.put(Queue{.name = "borrower", .cohort = "all", .quotas = {{.nominal = 0}}});
  for (const char* name : {"lent-1", "lent-2"}) world.run({.name = name, .queue = "borrower", .gpus = 4});
  for (const char* name : {"first", "second"}) world.run({.name = name, .queue = "owner", .gpus = 3});
  world.remove("lent-1");
  world.settle();
  world.run({.name = "small", .queue = "borrower"});
  CHECK(world.running() == Names{"first", "lent-2"});
}

TEST_CASE("a head that moves to another queue between two decisions is tried there") {
  QueueFixture world;
  for (const char* name : {"a", "b", "c"}) world.put(Queue{.name = name, .quotas = {{.nominal = 1}}});
  world.submit({.name = "earlier", .queue = "c"});
  world.submit({.name = "mover", .queue = "b"});
  world.on_step = [&](QueueFixture::Outcome /*outcome*/) {
    if (world.workloads.at("mover")->queue == "b") world.edit("mover", [](api::Workload& mover) { mover.queue = "a"; });
  };
  world.decide();
  CHECK(world.running() == Names{"earlier", "mover"});
}

TEST_CASE("when a large group's cause changes again and again, those far back hear of it later") {
  constexpr int waiting = 100;
  QueueFixture world;
  world.config.scheduler.reserve_after = std::chrono::hours{10};
  world.put_node("node", 1);
  const auto set_quota = [&](api::Amount nominal) {
    world.put(Queue{.name = "team", .quotas = {{.nominal = nominal}}});
    world.settle();
  };
  const auto lacks_nodes = [&](int index) { return world.told("job" + std::to_string(index)).contains("no room"); };
  set_quota(1);
  for (int i = 0; i <= waiting; ++i) world.submit({.name = "job" + std::to_string(i), .queue = "team", .node = ""});
  world.settle();
  REQUIRE_FALSE(lacks_nodes(waiting));

  set_quota(2);
  CHECK((lacks_nodes(1) && lacks_nodes(waiting)));
  set_quota(1);
  CHECK((!lacks_nodes(1) && lacks_nodes(waiting)));
  world.wait(5);
  CHECK_FALSE(lacks_nodes(waiting));
}

TEST_CASE("a StrictFIFO head that is overtaken is told so, in place of a reason that would go stale") {
  QueueFixture world;
  world.put(Queue{.name = "team", .quotas = {{.nominal = 2}}, .strict = true});
  world.run({.name = "running", .queue = "team", .priority = 2});
  world.run({.name = "first", .queue = "team", .gpus = 2});
  REQUIRE(world.told("first").contains("insufficient unused quota"));
  world.run({.name = "urgent", .queue = "team", .gpus = 3, .priority = 1});
  CHECK(world.told("first").contains("a Workload ahead of this one"));
  world.remove("urgent");
  world.settle();
  CHECK(world.told("first").contains("insufficient unused quota"));
}

TEST_CASE("a capacity hint that is never looked at keeps every changed node, but not every change") {
  constexpr cache::NodeId nodes = 10;
  cache::RequeueHints hints{.capacity = {{.changed = {7}, .counted = 1}}};
  for (cache::NodeId i = 0; i < 100 * nodes; ++i) note_changed(hints.capacity, std::vector{i % nodes});
  const auto& changed = hints.capacity.at(0).changed;
  CHECK(changed.size() < 4 * std::size_t{nodes});
  // The counted one keeps its place, and stands among the rest too because it has changed again.
  CHECK(changed.at(0) == 7);
  CHECK(std::set(changed.begin() + 1, changed.end()).size() == nodes);
}

}  // namespace
}  // namespace berth::test::pending_queue_test
