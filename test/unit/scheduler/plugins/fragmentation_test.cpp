// Where LeastFragmented puts work.

#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "test/support/device_fixture.h"

namespace berth::test::fragmentation_test {
namespace {

std::string amounts(int cpus, int gpus) { return fmt::format("'cpu':{},'x.io/gpu':{}", cpus, gpus); }

// Has the cluster see a gang of that shape.
void make_usual(GangFixture& world, const PodSetShape& set) {
  world.open({set});
  world.close();
}

TEST_CASE("a pod goes where it strands the fewest GPUs for the usual shapes") {
  struct Free {
    int cpus;
    int gpus;
  };
  struct Row {
    const char* name;
    Free usual;
    Free a;
    Free b;
    Free pod;
    const char* want;
    const char* most_allocated;
  };
  // Each node has 32 CPUs and 8 GPUs in all.
  const Row row = GENERATE(values<Row>({
      {"it uses what is stranded", {4, 4}, {32, 4}, {32, 5}, {1, 1}, "b", "a"},
      {"it leaves the CPUs that free GPUs need", {8, 1}, {8, 1}, {32, 2}, {8, 0}, "b", "a"},
      {"among equals it packs", {1, 1}, {32, 4}, {32, 6}, {1, 1}, "a", "a"},
  }));
  CAPTURE(row.name);
  GangFixture world({{"a", "", amounts(32, 8)}, {"b", "", amounts(32, 8)}},
                    {{.name = "on-a", .node = "a", .requests = amounts(32 - row.a.cpus, 8 - row.a.gpus)},
                     {.name = "on-b", .node = "b", .requests = amounts(32 - row.b.cpus, 8 - row.b.gpus)}});
  make_usual(world, set_of(1, {.requests = amounts(row.usual.cpus, row.usual.gpus)}));
  const Sets sets{set_of(1, {.requests = amounts(row.pod.cpus, row.pod.gpus)})};
  CHECK(world.planned(sets) == row.want);

  config::SchedulerOptions packing;
  packing.queued_scoring = config::NodeScoring::MostAllocated;
  const cache::Plan plan = scheduler::plan_pods({world.nodes, world.handle().equivalence, packing}, sets).value();
  CHECK(plan.nodes_of("main").front().str() == row.most_allocated);
}

TEST_CASE("a gang without GPUs leaves GPU nodes and their racks alone while it can, whatever the history") {
  GangFixture world({{"gpu", "'rack':'a'", amounts(8, 8)}, {"plain", "'rack':'b'", "'cpu':16"}},
                    {{.name = "filler", .node = "gpu", .requests = amounts(4, 1)}});
  PodSetShape set = set_of(2, {.requests = cpu(2)});
  if (GENERATE(false, true)) {
    set.topology = std::make_shared<const cache::TopologyNeed>(
        cache::TopologyNeed{.name = "hall",
                            .levels = {"rack", host},
                            .request = {.mode = api::TopologyRequest::Mode::Required, .level = "rack"}});
  }
  CHECK(world.planned({set}) == "plain plain");
  world.add_pod({.name = "full", .node = "plain", .requests = cpu(16)});
  CHECK(world.planned({set}) == "gpu gpu");
}

TEST_CASE("a share of a device goes where the rest stays usable") {
  const std::string shareable = "'allowMultipleAllocations':true,'capacity':{'memory':{'value':'100'}}";
  const auto share = [](int amount) {
    return exactly({asking(1, {}, fmt::format("'capacity':{{'requests':{{'memory':'{}'}}}}", amount))});
  };
  DeviceFixture world({{"a", {device("g0", "h100", 0, shareable)}}, {"b", {device("g0", "h100", 0, shareable)}}});
  for (const auto& [node, used] : {std::pair("a", 50), std::pair("b", 30)}) {
    const std::string selector = fmt::format("'nodeSelector':{{'{}':'{}'}}", host, node);
    REQUIRE(world.give({.name = node, .spec = selector}, share(used)) == fmt::format("{}/g0", node));
  }
  make_usual(world, DeviceFixture::claiming(1, share(50)));
  CHECK(world.planned({DeviceFixture::claiming(1, share(20))}) == "b");
}

}  // namespace
}  // namespace berth::test::fragmentation_test
