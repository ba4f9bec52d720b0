// What placing a pod costs as a cluster fills, and what planning a gang costs, with no API server.
// Usage: placement_bench [NODES]

#include <fmt/core.h>

#include <charconv>
#include <ctime>
#include <functional>
#include <span>
#include <stdexcept>

#include "scheduler/placement/planner.h"
#include "test/unit/placement/world.h"

namespace berth::test {
namespace {

constexpr int rounds = 5;
constexpr int pods_per_node_and_round = 6;
constexpr int group_size = 50;
const std::string small = "'cpu':'500m','memory':'1Gi'";

double cpu_micros(const std::function<void()>& work) {
  const std::clock_t start = std::clock();
  work();
  return 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

void add_nodes(World& world, int nodes) {
  for (int i = 0; i < nodes; ++i) {
    world.add_node({fmt::format("node-{}", i), in_zone(std::to_string(i % 3)), "'cpu':32,'memory':'128Gi'"});
  }
}

PodSketch plain(int /*group*/) { return {.requests = small}; }

PodSketch constrained(int group) {
  const std::string name = fmt::format("group-{}", group);
  return {
      .requests = small, .labels = app(name), .spec = apart(pods_of(name, host)) + "," + spread(pods_of(name, zone))};
}

PodSketch replica(int group) {
  return {.requests = small,
          .labels = app(fmt::format("group-{}", group)),
          .meta = "'ownerReferences':[{'kind':'ReplicaSet','controller':true}]"};
}

// From the pod's entry into the cache to its assumption. Decoding is left out.
void fill(std::string_view title, int nodes, PodSketch (*sketch_of)(int group)) {
  World world;
  add_nodes(world, nodes);
  fmt::print("{:<28}", title);
  int serial = 0;
  for (int round = 0; round < rounds; ++round) {
    std::vector<api::PodPtr> pods;
    for (int i = 0; i < nodes * pods_per_node_and_round; ++i, ++serial) {
      PodSketch sketch = sketch_of(serial / group_size);
      sketch.name = fmt::format("pod-{}", serial);
      pods.push_back(make_pod(sketch));
    }
    const double micros = cpu_micros([&] {
      for (const api::PodPtr& pod : pods) world.state.set_pod(pod);
      if (world.settle().bindings.size() != pods.size()) throw std::runtime_error("some pods found no node");
    });
    fmt::print("{:>10.1f}", micros / static_cast<double>(pods.size()));
  }
  fmt::print("\n");
}

void plan(int nodes, int pods) {
  World world;
  add_nodes(world, nodes);
  const std::vector<cache::PodSetShape> sets{{"main", make_pod({.name = "", .requests = cpu(32)}), pods}};
  bool fits = false;
  const double micros = cpu_micros([&] { fits = scheduler::plan_pods(world.state, sets, world.config).has_value(); });
  fmt::print("A gang of {} pods, which {}: {:.2f} ms\n", pods, fits ? "fits" : "does not fit", micros / 1000);
}

void run(int nodes) {
  fmt::print("CPU microseconds for each pod, on {} nodes\n{:<28}", nodes, "Pods placed before");
  for (int round = 0; round < rounds; ++round) fmt::print("{:>10}", round * nodes * pods_per_node_and_round);
  fmt::print("\n");
  fill("Resources only", nodes, plain);
  fill("Anti-affinity and spread", nodes, constrained);
  fill("Replicas, scored", nodes, replica);
  plan(nodes, nodes / 5);
  plan(nodes, nodes + 1);
}

}  // namespace
}  // namespace berth::test

int main(int count, char** words) {
  constexpr int fewest_nodes = 100;
  constexpr int most_nodes = 1'000'000;
  const std::string_view word = count > 1 ? words[1] : "5000";
  int nodes = 0;
  const char* end = std::from_chars(word.begin(), word.end(), nodes).ptr;
  if (count > 2 || end != word.end() || nodes < fewest_nodes || nodes > most_nodes) {
    fmt::print(stderr, "usage: placement_bench [NODES], with {} to {} nodes\n", fewest_nodes, most_nodes);
    return 2;
  }
  berth::test::run(nodes);
}
