// What planning a gang costs, with no API server. Each figure is the first plan on a new cluster, so nothing is cached.
// Usage: planning_bench [NODES]

#include <stdexcept>

#include "test/bench/timing.h"
#include "test/support/gang_fixture.h"

namespace berth::test {
namespace {

constexpr int nodes_per_rack = 20;
const std::string whole_node = "'cpu':32";

struct Case {
  const char* title;
  PodSketch pod;
  std::optional<api::TopologyRequest> topology{};
};

// Three blocks of racks, in which only so many nodes of the first block are free.
void build(GangFixture& world, int nodes, int free) {
  for (int i = 0; i < nodes; ++i) {
    const std::string name = fmt::format("node-{}", i);
    world.add_node({name, fmt::format("'block':'{}','rack':'{}'", i * 3 / nodes, i / nodes_per_rack),
                    "'cpu':32,'memory':'128Gi'"});
    if (i >= free) world.add_pod({.name = name, .node = name, .requests = whole_node});
  }
}

double plan_millis(const Case& each, int nodes, int pods, int free) {
  GangFixture world;
  build(world, nodes, free);
  PodSetShape set = set_of(pods, each.pod);
  if (each.topology) {
    set.topology = std::make_shared<const cache::TopologyNeed>(
        cache::TopologyNeed{.name = "hall", .levels = {"block", "rack", host}, .request = *each.topology});
  }
  bool fits = false;
  const double micros = cpu_micros([&] { fits = world.plan({set}).has_value(); });
  if (fits != (free >= pods)) throw std::runtime_error(fmt::format("{}: the wrong answer", each.title));
  return micros / 1000;
}

void run(int nodes) {
  using Mode = api::TopologyRequest::Mode;
  const int pods = nodes / 5;
  const std::vector<Case> cases{
      {"Resources only", {.requests = whole_node}},
      {"One to a node, by anti-affinity", {.requests = cpu(1), .labels = app("a"), .spec = apart(pods_of("a", host))}},
      {"With a prefix, so scored", {.requests = whole_node, .annotations = "'berth.dev/prefix':'models/a'"}},
      {"In one block", {.requests = whole_node}, {{.mode = Mode::Required, .level = "block"}}},
      {"Slices of 10 in one rack each", {.requests = whole_node}, {{.slices = {{"rack", 10}}}}},
  };
  fmt::print("CPU milliseconds for a gang of {} pods on {} nodes\n{:<34}{:>8}{:>16}\n", pods, nodes, "", "Fits",
             "One node short");
  for (const Case& each : cases) {
    fmt::print("{:<34}{:>8.2f}{:>16.2f}\n", each.title, plan_millis(each, nodes, pods, nodes),
               plan_millis(each, nodes, pods, pods - 1));
  }
}

}  // namespace
}  // namespace berth::test

int main(int count, char** words) { return berth::test::bench_main({words, words + count}, berth::test::run); }
