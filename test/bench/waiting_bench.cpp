// What a change on one node costs while many Workloads wait for nodes, with no API server.
// Usage: waiting_bench [NODES]

#include <stdexcept>

#include "test/bench/timing.h"
#include "test/support/queue_fixture.h"

namespace berth::test {
namespace {

constexpr int gang_size = 4;

Name named(std::string_view kind, int index) { return fmt::format("{}-{}", kind, index); }

void measure(QueueFixture& world, std::string_view title, const std::function<void()>& change) {
  int tried = 0;
  const double micros = cpu_micros([&] {
    change();
    tried = world.decide();
  });
  fmt::print("{:<44}{:>16}{:>10.2f}\n", title, tried, micros / 1000);
}

// Every node runs two Workloads with time limits, and each gang that waits has a time limit, and so a group, of its
// own.
void run(int nodes) {
  QueueFixture world;
  const int waiting = nodes;
  world.put(Queue{.name = "team", .quotas = {{.nominal = std::int64_t{1} << 40}}});
  for (int i = 0; i < nodes; ++i) world.put_node(named("node", i), 8);
  for (int i = 0; i < 2 * nodes; ++i) {
    world.submit({.name = named("half", i), .queue = "team", .gpus = 4, .node = "", .seconds = 1'000'000});
    world.decide();
  }
  world.config.scheduler.reserve_after = std::chrono::hours{1000};
  fmt::print("{} nodes are full, and {} gangs of {} whole nodes wait\n{:<44}{:>16}{:>10}\n", nodes, waiting, gang_size,
             "", "Workloads tried", "CPU ms");
  measure(world, "They all arrive", [&] {
    for (int i = 0; i < waiting; ++i)
      world.submit({.name = named("gang", i),
                    .queue = "team",
                    .gpus = 8,
                    .pods = gang_size,
                    .node = "",
                    .seconds = 2'000'000 + i});
  });

  // They were packed two by two.
  int next = 0;
  const auto end_one = [&] { world.remove(named("half", next++)); };
  measure(world, "Half a node frees", end_one);
  measure(world, "A whole node frees, which is too few", end_one);
  while (next < (2 * gang_size) - 1) end_one();
  world.decide();
  measure(world, "The node frees that lets one gang start", end_one);
  if (world.nodes_of(named("gang", 0)).size() != gang_size) throw std::runtime_error("the first gang has not started");
  measure(world, "A node is added, which is too few", [&] { world.put_node("new", 8); });

  world.config.scheduler.reserve_after = {};
  world.wake_all_in("team");
  world.decide();
  measure(world, "Half a node frees while room is kept for one", end_one);
}

// The pool has stopped growing, and as many gangs again hold quota and wait for it.
void run_autoscaled(int nodes) {
  QueueFixture world;
  world.put(shared(api::ResourceFlavor{.meta = {.key = {.name = "default"}}, .spec = {.autoscaled = true}}));
  world.put(Queue{.name = "team", .quotas = {{.nominal = std::int64_t{1} << 40}}});
  const auto submit = [&](std::string_view kind, std::int32_t pods) {
    for (int i = 0; i < nodes; ++i) {
      world.submit({.name = named(kind, i), .queue = "team", .gpus = 8, .pods = pods, .node = ""});
      world.decide();
    }
  };
  for (int i = 0; i < nodes; ++i) world.put_node(named("node", i), 8);
  submit("whole", 1);
  fmt::print("The same gangs are admitted, and wait for an autoscaler\n");
  measure(world, "They arrive one by one", [&] { submit("gang", gang_size); });
  measure(world, "A first node frees", [&] { world.remove(named("whole", 0)); });
  measure(world, "Another node frees", [&] { world.remove(named("whole", 1)); });
  measure(world, "A node is added", [&] { world.put_node("new", 8); });
  if (world.nodes_of(named("gang", 0)).size() != 3) throw std::runtime_error("the first gang lacks those nodes");
}

void run_both(int nodes) {
  run(nodes);
  run_autoscaled(nodes);
}

}  // namespace
}  // namespace berth::test

int main(int count, char** words) { return berth::test::bench_main({words, words + count}, berth::test::run_both); }
