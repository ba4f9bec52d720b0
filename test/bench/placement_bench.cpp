// What placing a pod costs as a cluster fills, with no API server.
// Usage: placement_bench [NODES]

#include <malloc.h>

#include <array>
#include <random>
#include <stdexcept>

#include "test/bench/timing.h"
#include "test/support/gang_fixture.h"

namespace berth::test {
namespace {

constexpr int rounds = 5;
constexpr int pods_per_node_and_round = 6;
constexpr int group_size = 50;
const std::string small = "'cpu':'500m','memory':'1Gi'";

void add_nodes(PodFixture& world, int nodes) {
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
  PodFixture world;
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
      for (const api::PodPtr& pod : pods) world.nodes.set_pod(pod);
      if (world.settle().bindings.size() != pods.size()) throw std::runtime_error("some pods found no node");
    });
    fmt::print("{:>10.1f}", micros / static_cast<double>(pods.size()));
  }
  fmt::print("\n");
}

std::size_t heap_in_use() {
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

// The decoded pod, its names and all that the cache keeps on it.
void weigh(int nodes) {
  PodFixture world;
  add_nodes(world, nodes);
  const std::size_t before = heap_in_use();
  const int pods = rounds * nodes * pods_per_node_and_round;
  for (int serial = 0; serial < pods; ++serial) {
    PodSketch sketch = replica(serial / group_size);
    sketch.name = fmt::format("group-{}-7d9c8b5f6-{:05}", serial / group_size, serial % group_size);
    sketch.node = fmt::format("node-{}", serial % nodes);
    const api::PodPtr pod = make_pod(sketch);
    world.nodes.count_pod(nullptr, pod.get());
    world.nodes.set_pod(pod);
  }
  fmt::print("{} running pods take {} bytes each\n", pods, (heap_in_use() - before) / static_cast<std::size_t>(pods));
}

// Queued pods of 40 shapes fill nine tenths of the GPUs, and each tenth asks for none.
void pack(std::string_view title, int nodes, config::NodeScoring scoring) {
  GangFixture world;
  config::SchedulerOptions options;
  options.queued_scoring = scoring;
  for (int i = 0; i < nodes; ++i)
    world.add_node({fmt::format("node-{}", i), "", "'cpu':96,'memory':'768Gi','x.io/gpu':8"});
  std::vector<Sets> shapes;
  for (int i = 0; i < 40; ++i) {
    const int gpus = std::array{1, 1, 1, 1, 1, 2, 2, 4, 4, 0}.at(i % 10);
    shapes.push_back(
        {set_of(1, {.requests = fmt::format("'cpu':{},'memory':'8Gi','x.io/gpu':{}", 2 + (i / 2), gpus)})});
  }
  std::mt19937 random(1);
  fmt::print("{:<28}", title);
  const int pods = nodes * 4 / rounds;
  for (int round = 0; round < rounds; ++round) {
    const double micros = cpu_micros([&] {
      for (int i = 0; i < pods; ++i) {
        const Sets& sets = shapes[std::min(random() % shapes.size(), random() % shapes.size())];
        const auto plan = scheduler::plan_pods({world.nodes, world.handle().equivalence, options}, sets);
        world.open(sets, plan.value(), fmt::format("gang-{}-{}", round, i));
      }
    });
    fmt::print("{:>10.1f}", micros / pods);
  }
  fmt::print("\n");
}

void run(int nodes) {
  weigh(nodes);
  fmt::print("CPU microseconds for each pod, on {} nodes\n{:<28}", nodes, "Pods placed before");
  for (int round = 0; round < rounds; ++round) fmt::print("{:>10}", round * nodes * pods_per_node_and_round);
  fmt::print("\n");
  fill("Resources only", nodes, plain);
  fill("Anti-affinity and spread", nodes, constrained);
  fill("Replicas, scored", nodes, replica);
  fmt::print("\nThe same for queued pods with GPUs, as the nodes fill\n");
  pack("MostAllocated", nodes, config::NodeScoring::MostAllocated);
  pack("LeastFragmented", nodes, config::NodeScoring::LeastFragmented);
}

}  // namespace
}  // namespace berth::test

int main(int count, char** words) { return berth::test::bench_main({words, words + count}, berth::test::run); }
