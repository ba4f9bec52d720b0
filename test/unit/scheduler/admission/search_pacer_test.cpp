#include "scheduler/admission/search_pacer.h"

#include <catch2/catch.hpp>

#include "test/support/queue_fixture.h"

namespace berth::test::search_pacer_test {
namespace {

// Each node has a pod that the preemptor may evict, and one that it may not.
struct Hopeless : QueueFixture {
  Hopeless() {
    config.scheduler.reserve_after = std::chrono::hours{10};
    add_nodes(nodes_count);
    put(Queue{.name = "team", .quotas = {{.nominal = 1000}}, .preemption = {.within_queue = Victims::LowerPriority}});
    for (int i = 1; i <= nodes_count; ++i) {
      const std::string node = "n" + std::to_string(i);
      submit({.name = "low-" + node, .queue = "team", .node = node});
      submit({.name = "high-" + node, .queue = "team", .priority = 9, .node = node});
    }
    run({.name = "preemptor", .queue = "team", .gpus = 8, .priority = 5, .node = ""});
  }

  // Returns how many tries it took. No time passes.
  int free_some_quota() {
    queues.quota().note_freed("team");
    return decide();
  }

  static constexpr int nodes_count = 20;
};

TEST_CASE("a search for victims that keeps failing pauses, and is made again without another change") {
  Hopeless world;
  int searches = 0;
  for (int change = 0; change < 1000; ++change) searches += world.free_some_quota();
  CHECK(searches > 100);
  CHECK(searches < 500);

  world.finish("high-n7");
  world.settle();
  CHECK(world.preempted().empty());
  world.wait(2);
  CHECK(world.preempted() == Names{"low-n7:InClusterQueue"});
}

TEST_CASE("room that frees starts a Workload at once although its searches pause") {
  Hopeless world;
  while (world.free_some_quota() > 0) continue;
  for (const char* job : {"high-n7", "low-n7"}) world.finish(job);
  world.settle();
  CHECK(world.runs("preemptor"));
}

TEST_CASE("with no further change, a paused search is made once more and then rests") {
  Hopeless world;
  while (world.free_some_quota() > 0) continue;
  REQUIRE(world.queues.pending().next_retry() < world.now + std::chrono::minutes{1});
  world.wait(2);
  CHECK(world.queues.pending().next_retry() > world.now + std::chrono::hours{1});
}

TEST_CASE("a try for room that another has taken does not search ahead of its turn") {
  Hopeless world;
  while (world.free_some_quota() > 0) continue;
  world.finish("high-n7");
  // The hint sees a free node, and the plan does not.
  api::PodRules repels{.affinity = {{.role = api::AffinityTerm::Role::Repels,
                                     .topology_key = api::label::hostname,
                                     .selector = api::LabelSelector{}}}};
  world.put_node("new", 8);
  world.put(shared(api::Pod{.meta = {.key = key_of("loner")}, .node_name = "new", .rare = shared(std::move(repels))}));
  CHECK(world.decide() == 1);
  CHECK(!world.entry("preemptor").nomination);
  world.wait(2);
  CHECK(world.preempted() == Names{"low-n7:InClusterQueue"});
}

}  // namespace
}  // namespace berth::test::search_pacer_test
