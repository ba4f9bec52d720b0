// Whatever has happened to it, the state answers as one does that is built afresh from what is left.

#include <fmt/core.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <map>
#include <random>

#include "scheduler/framework/node_search.h"
#include "test/support/pod_fixture.h"

namespace berth::test::scheduler_cache_test {
namespace {

using namespace scheduler;

constexpr int node_names = 6;
constexpr int pod_names = 16;

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  int below(int bound) { return static_cast<int>(engine_() % static_cast<unsigned>(bound)); }
  std::string one_of(const std::vector<std::string>& options) { return options[engine_() % options.size()]; }
  std::string node_name() { return fmt::format("n{}", below(node_names)); }

  NodeSketch node() {
    return {.name = node_name(),
            .labels = one_of({in_zone("a"), in_zone("b"), in_zone("c"), ""}),
            .allocatable = cpu(4 + below(3)),
            .spec = one_of({"", "", "", "'taints':[{'key':'t','effect':'NoSchedule'}]"})};
  }

  PodSketch pod() {
    const std::string key = one_of({host, zone});
    const std::string term =
        pods_of(one_of(apps_), key, one_of({"", "", "'namespaceSelector':{'matchLabels':{'team':'x'}}"}));
    const std::string others =
        "'labelSelector':{'matchExpressions':[{'key':'app','operator':'NotIn','values':['red']}]}";
    const std::string spread_term = pods_of(one_of(apps_), key, one_of({"", "'nodeTaintsPolicy':'Honor'"}));
    return {.name = fmt::format("p{}", below(pod_names)),
            .requests = cpu(below(3)),
            .labels = app(one_of(apps_)),
            .spec = one_of({"", near(term), apart(term), spread(spread_term), spread(spread_term, 1, "ScheduleAnyway"),
                            spread(others + ",'topologyKey':'" + key + "'"), one_of({"", mounting("exclusive")})}),
            .ports = one_of({"", "", "{'hostPort':80}"}),
            .meta = one_of({"", "", "", terminating}),
            .ns = one_of({"default", "default", "shop"})};
  }

  api::PodPtr bound_pod() {
    PodSketch sketch = pod();
    sketch.node = node_name();
    return make_pod(sketch);
  }

 private:
  std::mt19937 engine_;
  std::vector<std::string> apps_{"red", "green"};
};

struct WithVolumes : PodFixture {
  WithVolumes() {
    put_json<api::PersistentVolume>("'name':'v'", "'spec':{}");
    put_json<api::PersistentVolumeClaim>(
        "'namespace':'default','name':'exclusive','annotations':{'pv.kubernetes.io/bind-completed':''}",
        "'spec':{'volumeName':'v','accessModes':['ReadWriteOncePod']}");
  }
};

// What the API server would list.
struct Truth {
  void fill(PodFixture& world) const {
    world.nodes.set_namespace("shop", shop);
    for (const auto& [name, node] : nodes) world.nodes.set_node(node);
    for (const auto& [key, pod] : pods) world.nodes.set_pod(pod);
  }

  std::map<Name, std::shared_ptr<const api::Node>> nodes;
  std::map<api::ObjectKey, api::PodPtr> pods;
  api::Labels shop;
};

void change_something(Dice& dice, Truth& truth, cache::NodeState& state) {
  const int roll = dice.below(20);
  if (roll < 10) {
    const api::PodPtr pod = dice.bound_pod();
    state.set_pod(truth.pods[pod->meta.key] = pod);
  } else if (roll < 16) {
    const api::ObjectKey key = dice.bound_pod()->meta.key;
    truth.pods.erase(key);
    state.remove_pod(key);
  } else if (roll < 18) {
    const auto node = make_node(dice.node());
    state.set_node(truth.nodes[node->meta.key.name] = node);
  } else if (roll < 19) {
    const Name name = dice.node_name();
    truth.nodes.erase(name);
    state.remove_node(name);
  } else {
    state.set_namespace("shop", truth.shop = {{"team", dice.one_of({"x", "y"})}});
  }
}

// Each node's verdict and score.
std::string verdicts(const Filters& filters) {
  const CycleState& subject = filters.cycle_state();
  std::vector<const NodeInfo*> nodes;
  for (const NodeInfo& node : subject.nodes.cluster().nodes()) {
    if (node.node) nodes.push_back(&node);
  }
  if (nodes.empty()) return "";
  std::ranges::sort(nodes, {}, &NodeInfo::name);
  const auto scores = Scorers(subject, config::NodeScoring::LeastAllocated).score(nodes);
  std::string text;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const FilterStatus rejection = filters.check(*nodes[i]);
    text +=
        fmt::format("{} {} {}\n", nodes[i]->name.str(), scores[i], rejection == passes ? "passes" : rejection->text);
  }
  return text;
}

std::string answers(WithVolumes& world, const std::vector<api::PodPtr>& probes) {
  std::string text;
  for (const api::PodPtr& probe : probes) {
    const Filters filters(world.nodes, *probe);
    const NodeInfo* best =
        NodeSearch(world.handle().equivalence, probe, filters, config::NodeScoring::LeastAllocated, node_names).best();
    const std::string all = verdicts(filters);
    REQUIRE((best != nullptr) == all.contains("passes"));
    text += fmt::format("{}best {}\n", all, best == nullptr ? "none" : best->name.str());
  }
  return text;
}

struct Fixture {
  explicit Fixture(unsigned seed) : dice(seed) {
    for (int i = 0; i < node_names; ++i) {
      const auto node = make_node(dice.node());
      truth.nodes[node->meta.key.name] = node;
    }
    truth.fill(live);
    for (int i = 0; i < 8; ++i) probes.push_back(make_pod(dice.pod()));
  }

  Dice dice;
  Truth truth;
  WithVolumes live;
  std::vector<api::PodPtr> probes;
};

TEST_CASE("after any changes the state equals one computed afresh") {
  const unsigned seed = GENERATE(range(0U, 30U));
  Fixture it(seed);
  for (int step = 0; step < 60; ++step) {
    CAPTURE(seed, step);
    change_something(it.dice, it.truth, it.live.nodes);
    WithVolumes fresh;
    it.truth.fill(fresh);
    REQUIRE(answers(it.live, it.probes) == answers(fresh, it.probes));
  }
}

TEST_CASE("filters follow a trial's adds and removes, and undoing it restores the state") {
  const unsigned seed = GENERATE(range(100U, 160U));
  Fixture it(seed);
  for (int step = 0; step < 30; ++step) change_something(it.dice, it.truth, it.live.nodes);
  cache::Cluster& cluster = it.live.nodes.cluster();
  const std::string before = answers(it.live, it.probes);
  const std::uint64_t revision = cluster.revision();

  for (const api::PodPtr& probe : it.probes) {
    const Filters filters(it.live.nodes, *probe);
    Truth tried = it.truth;
    cache::Trial trial(cluster);
    for (int step = 0; step < 10; ++step) {
      CAPTURE(seed, step);
      const api::PodPtr drawn = it.dice.bound_pod();
      const auto [entry, added] = tried.pods.emplace(drawn->meta.key, drawn);
      const api::PodPtr pod = entry->second;
      const NodeInfo* node = cluster.find(pod->node_name);
      if (added != (node != nullptr)) tried.pods.erase(entry);
      if (node == nullptr) continue;
      added ? trial.add_pod(pod, node->id) : trial.remove_pod(pod, node->id);
      WithVolumes fresh;
      tried.fill(fresh);
      REQUIRE(verdicts(filters) == verdicts(Filters(fresh.nodes, *probe)));
    }
  }
  CHECK(answers(it.live, it.probes) == before);
  CHECK(cluster.revision() == revision);
}

// Members, strangers and nodes come and go, while gangs open, shrink and close.
TEST_CASE("held room never overcommits a node, and none is left once all is gone") {
  const unsigned seed = GENERATE(range(200U, 260U));
  Dice dice(seed);
  WithVolumes world;
  for (int step = 0; step < 150; ++step) {
    CAPTURE(seed, step);
    const std::string workload = dice.one_of({"one", "two"});
    PodSketch pod = dice.pod();
    pod.ns = "default";
    pod.meta = "";
    pod.labels += ",'kueue.x-k8s.io/podset':'main'";
    pod.annotations = dice.one_of({"", "'kueue.x-k8s.io/workload':'" + workload + "'"});
    switch (dice.below(8)) {
      case 0: world.add_node({.name = dice.node_name(), .labels = dice.node().labels}); break;
      case 1: world.remove_pod(pod.name); break;
      case 2:
        pod.name = "";
        world.nodes.open_gang({.workload = {"default", workload},
                               .pod_sets = {{.name = "main", .pod = make_pod(pod), .count = dice.below(6)}}});
        break;
      case 3:
        dice.below(2) == 0 ? world.nodes.close_gang({"default", workload}) : world.nodes.remove_node(dice.node_name());
        break;
      default: world.remove_pod(pod.name); world.add_pod(pod);
    }
    world.settle();
    for (const NodeInfo& node : world.nodes.cluster().nodes()) {
      const bool overcommitted = node.node && node.resource(api::resource::cpu).free() < 0;
      REQUIRE_FALSE(overcommitted);
    }
  }
  for (const char* workload : {"one", "two"}) world.nodes.close_gang({"default", workload});
  for (int i = 0; i < pod_names; ++i) world.remove_pod(fmt::format("p{}", i));
  CHECK(std::ranges::all_of(world.nodes.cluster().nodes(), [](const NodeInfo& node) { return node.pods.empty(); }));
}

}  // namespace
}  // namespace berth::test::scheduler_cache_test
