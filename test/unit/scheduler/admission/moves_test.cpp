#include <catch2/catch.hpp>

#include "test/support/queue_fixture.h"

namespace berth::test::moves_test {
namespace {

// Runs each job on its node, and leaves it free to go to any.
struct Scattered : QueueFixture {
  Scattered(int count, const std::vector<std::pair<Name, Job>>& jobs, Duration min_runtime = {}) {
    add_nodes(count);
    put(Queue{
        .name = "team", .quotas = {{.nominal = 8L * count}}, .min_runtime = min_runtime, .terms = {.movable = true}});
    for (const auto& [node, job] : jobs) {
      for (const auto& [name, each] : std::map(all<api::Node>())) cordon(name, name != node);
      run(job);
    }
    for (const auto& [name, each] : std::map(all<api::Node>())) cordon(name, false);
  }

  Names moved() const {
    Names names;
    for (const auto& [job, count] : evictions) names.insert(names.end(), static_cast<std::size_t>(count), job.string());
    return names;
  }
};

Job with(Job job, const std::function<void(Job&)>& change) {
  change(job);
  return job;
}

TEST_CASE("the fewest and cheapest move, and only if the waiter then starts") {
  struct Row {
    const char* name;
    int nodes;
    std::vector<std::pair<Name, Job>> running;
    Job waiter;
    Names moved;
  };
  const Job whole = placed("waiter", 8);
  const Job a = placed("a", 4);
  const Job b = placed("b", 4);
  const auto fixed = [](Job& job) { job.terms.movable = false; };
  const auto urgent = [](Job& job) { job.priority = 1; };
  const Row row = GENERATE_COPY(values<Row>({
      {"the one that has run least", 2, {{"n1", a}, {"n2", b}}, whole, {"b"}},
      {"one in place of two", 2, {{"n1", a}, {"n2", placed("b", 1)}, {"n2", placed("c", 1)}}, whole, {"a"}},
      {"two if need be",
       2,
       {{"n1", with(a, fixed)}, {"n2", placed("b", 2)}, {"n2", placed("c", 2)}},
       whole,
       {"b", "c"}},
      {"for each pod of a gang",
       4,
       {{"n1", a}, {"n2", b}, {"n3", placed("c", 4)}, {"n4", placed("d", 4)}},
       placed("waiter", 8, 2),
       {"c", "d"}},
      {"not one that opts out", 2, {{"n1", a}, {"n2", with(b, fixed)}}, whole, {"a"}},
      {"not one of higher priority", 2, {{"n1", with(a, urgent)}, {"n2", with(b, urgent)}}, whole, {}},
      {"none has anywhere to go",
       3,
       {{"n1", placed("a", 5)}, {"n2", placed("b", 5)}, {"n3", placed("c", 5)}},
       whole,
       {}},
      {"too little is free", 2, {{"n1", placed("a", 5)}, {"n2", b}}, whole, {}},
  }));
  CAPTURE(row.name);
  Scattered world(row.nodes, row.running);
  world.run(row.waiter);
  CHECK(world.moved() == row.moved);
  CHECK(world.runs("waiter") == !row.moved.empty());
  for (const auto& [node, job] : row.running) CHECK(world.runs(job.name));
}

TEST_CASE("a move waits for the minimum run time, and for the disruption budget") {
  const auto guarded = [](Job& job) { job.app = "guarded"; };
  const bool by_budget = GENERATE(false, true);
  Scattered world(2, {{"n1", with(placed("a", 4), guarded)}, {"n2", with(placed("b", 4), guarded)}},
                  std::chrono::seconds{by_budget ? 0 : 100});
  if (by_budget) world.put_budget("guarded", 0);
  world.run(placed("waiter", 8));
  world.wait(90);
  CHECK(world.moved().empty());
  world.put_budget("guarded", 1);
  world.wait(60);
  CHECK(world.running() == Names{"a", "b", "waiter"});
}

TEST_CASE("a mover takes along only the pods that it still needs") {
  Scattered world(
      2, {{"n1", with(placed("a", 4), [](Job& job) { job.terms.movable = false; })}, {"n2", placed("b", 4, 2)}});
  world.edit("b", [](api::Workload& workload) { workload.status.reclaimable["main"] = 1; });
  world.erase<api::Pod>(key_of("b-1"));
  world.run(placed("waiter", 8));
  CHECK(world.running() == Names{"a", "b", "waiter"});
  CHECK(world.nodes_of("b") == Names{"n1"});
}

TEST_CASE("nobody takes a mover's quota or its new room while it stops") {
  Scattered world(2, {{"n1", placed("a", 4)}, {"n2", placed("b", 4)}});
  world.submit(placed("waiter", 8));
  world.settle(false);
  REQUIRE(world.preempted() == Names{"b:Moved"});
  const std::unique_ptr<QueueFixture> fresh = world.restarted();
  QueueFixture& after = GENERATE(false, true) ? *fresh : world;
  after.submit(placed("newcomer", 4));
  after.settle(false);
  after.settle();
  CHECK(after.running() == Names{"a", "b", "waiter"});
}

TEST_CASE("among hundreds of movable jobs, those on the node that is nearest to being free move") {
  constexpr int nodes = 60;
  QueueFixture world;
  world.add_nodes(nodes);
  world.put(Queue{.name = "team", .quotas = {{.nominal = 8L * nodes}}, .terms = {.movable = true}});
  for (int i = 0; i < 8 * nodes; ++i) world.submit(placed("job" + std::to_string(i), 1));
  world.settle();
  // Leaves two jobs on one node, and frees one GPU on each of seven others.
  std::map<std::string, int> to_end{{"n9", 6}, {"n1", 1}, {"n2", 1}, {"n3", 1},
                                    {"n4", 1}, {"n5", 1}, {"n6", 1}, {"n7", 1}};
  for (const std::string& job : world.running()) {
    if (to_end[world.nodes_of(job).front()]-- > 0) world.finish(job);
  }
  world.run(placed("waiter", 8));
  CHECK(world.nodes_of("waiter") == Names{"n9"});
  CHECK(world.evictions.size() == 2);
}

}  // namespace
}  // namespace berth::test::moves_test
