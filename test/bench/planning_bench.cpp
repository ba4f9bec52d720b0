// What planning a gang costs, with no API server. Each figure is the first plan on a new cluster, so nothing is cached.
// Usage: planning_bench [NODES]

#include <malloc.h>

#include <stdexcept>

#include "test/bench/timing.h"
#include "test/support/device_fixture.h"

namespace berth::test {
namespace {

constexpr int nodes_per_rack = 20;
const std::string whole_node = "'cpu':32";

struct Case {
  const char* title;
  PodSketch pod;
  std::optional<api::TopologyRequest> topology{};
  // The claim of each pod, on nodes with 8 GPUs.
  std::string claim{};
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

// With the attributes that NVIDIA's driver publishes.
void add_gpus(FakeCluster& world, int nodes) {
  for (int node = 0; node < nodes; ++node) {
    SliceSketch slice{.pool = fmt::format("node-{}", node)};
    for (int i = 0; i < 8; ++i) {
      slice.devices.push_back(fmt::format(
          "{{'name':'gpu-{0}','capacity':{{'memory':{{'value':'81559Mi'}}}},'attributes':{{'model':{{'string':'h100'}},"
          "'root':{{'int':{1}}},'uuid':{{'string':'GPU-{2:08}-0000-0000-0000-00000000000{0}'}},'type':{{'string':'gpu'}"
          "},"
          "'brand':{{'string':'Nvidia'}},'architecture':{{'string':'Hopper'}},'cudaComputeCapability':{{'version':'9.0."
          "0'}},"
          "'driverVersion':{{'version':'580.65.6'}},'cudaDriverVersion':{{'version':'13.0.0'}},"
          "'resource.kubernetes.io/pciBusID':{{'string':'0000:1{0}:00.0'}}}}}}",
          i, i / 4, node));
    }
    put_slice(world, slice);
  }
}

// All that the heap grows by: the slices in their store, the pools, and the nodes' part.
std::size_t bytes_per_device(int nodes) {
  GangFixture world;
  build(world, nodes, nodes);
  put_class(world, "gpu", "'extendedResourceName':'nvidia.com/gpu'");
  const auto in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const std::size_t before = in_use();
  add_gpus(world, nodes);
  return (in_use() - before) / (8 * static_cast<std::size_t>(nodes));
}

double plan_millis(const Case& each, int nodes, int pods, int free) {
  GangFixture world;
  const bool has_claim = !each.claim.empty();
  build(world, nodes, has_claim ? nodes : free);
  if (has_claim) {
    put_class(world, "gpu", R"('selectors':[{'cel':{'expression':'device.driver == \'d.io\''}}])");
    add_gpus(world, free);
  }
  PodSetShape set = has_claim ? DeviceFixture::claiming(pods, each.claim) : set_of(pods, each.pod);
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
      {"8 devices each", {}, {}, exactly({asking(8, "h100")})},
      {"8 devices each, in one block", {}, {{.mode = Mode::Required, .level = "block"}}, exactly({asking(8, "h100")})},
      {"8 devices each, 4 to a PCIe root",
       {},
       {},
       exactly({asking(4), asking(4)},
               "'constraints':[{'requests':['r0'],'matchAttribute':'d.io/"
               "root'},{'requests':['r1'],'matchAttribute':'d.io/root'}]")},
  };
  fmt::print("CPU milliseconds for a gang of {} pods on {} nodes\n{:<34}{:>8}{:>16}\n", pods, nodes, "", "Fits",
             "One node short");
  for (const Case& each : cases) {
    fmt::print("{:<34}{:>8.2f}{:>16.2f}\n", each.title, plan_millis(each, nodes, pods, nodes),
               plan_millis(each, nodes, pods, pods - 1));
  }
  fmt::print("\nA device takes {} bytes\n", bytes_per_device(nodes));
}

}  // namespace
}  // namespace berth::test

int main(int count, char** words) { return berth::test::bench_main({words, words + count}, berth::test::run); }
