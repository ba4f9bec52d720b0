#include <catch2/catch.hpp>

#include "test/support/queue_fixture.h"

namespace berth::test::regrowth_test {
namespace {

// `db` was admitted with 4 pods of a GPU each, and has given back 3.
struct Shrunk : QueueFixture {
  Shrunk(api::Amount quota, api::Amount gpus) {
    put(Queue{.name = "team", .quotas = {{.nominal = quota}}});
    put_node("a", gpus);
    run({.name = "db", .queue = "team", .pods = 4, .node = ""});
    edit("db", [](api::Workload& db) { db.status.reclaimable[db.pod_sets.front().name] = 3; });
    std::vector<api::ObjectKey> pods;
    for (const auto& [key, pod] : all<api::Pod>()) pods.push_back(key);
    for (const api::ObjectKey& key : std::span(pods).subspan(1)) erase<api::Pod>(key);
    decide();
  }

  void ask(std::int32_t pods) {
    CHECK(
        scheduler.edit_queues([&](cache::QueueState& state) { state.ask_to_regrow(key_of("db"), pods); }).needs_cycle);
    decide();
  }
  std::int32_t stored_pods() const { return workloads.at("db")->needed(workloads.at("db")->pod_sets.front()); }
};

TEST_CASE("reclaimed pods come back together, and only into free quota and free room") {
  struct Row {
    const char* name;
    api::Amount quota;
    api::Amount gpus;
    std::int32_t asks;
    std::int32_t gets;
  };
  const Row row = GENERATE(values<Row>({
      {"all", 6, 6, 4, 4},
      {"some", 5, 5, 3, 3},
      {"too little quota", 5, 6, 4, 1},
      {"too little room", 6, 5, 4, 1},
      {"no more than were admitted", 9, 9, 7, 4},
  }));
  CAPTURE(row.name);
  Shrunk world(row.quota, row.gpus);
  world.run({.name = "other", .queue = "team", .gpus = 2, .node = ""});
  world.ask(row.asks);
  CHECK(std::ssize(world.nodes_of("db")) == row.gets);
  CHECK_FALSE(world.nodes.has_gangs_to_repair());
  world.wait(3600);
  CHECK(world.stored_pods() == row.gets);
  CHECK_FALSE(world.entry("db").resized);
  CHECK(world.running() == Names{"db", "other"});
  CHECK(world.evictions.empty());
}

TEST_CASE("a regrowth is charged before it is stored, and freed by an eviction") {
  Shrunk world(4, 8);
  world.ask(4);
  world.submit({.name = "other", .queue = "team", .node = ""});
  world.edit("db", [](api::Workload& db) { db.meta.labels["edited"] = "yes"; });
  world.decide();
  CHECK(world.stored_pods() == 1);
  CHECK(world.running() == Names{"db"});
  world.requeue("db", std::chrono::hours{1});
  world.settle();
  CHECK_FALSE(world.entry("db").resized);
  CHECK(world.running() == Names{"other"});
}

TEST_CASE("nothing regrows in a queue that is stopped") {
  Shrunk world(4, 4);
  world.put_local("team", {.cluster_queue = "team", .stop_policy = api::StopPolicy::Hold});
  world.ask(4);
  world.settle();
  CHECK(world.stored_pods() == 1);
}

}  // namespace
}  // namespace berth::test::regrowth_test
