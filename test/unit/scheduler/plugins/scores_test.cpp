#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <map>
#include <random>
#include <set>

#include "scheduler/framework/scorers.h"
#include "test/support/pod_fixture.h"

namespace berth::test::scores_test {
namespace {

using namespace scheduler;
using config::NodeScoring;
using Numbers = std::vector<std::int64_t>;

// For every node but the last `filtered_out`.
template <typename Scorer>
Numbers scores_of(PodFixture& world, const PodSketch& sketch, std::size_t filtered_out = 0) {
  const api::PodPtr pod = make_pod(sketch);
  const CycleState subject{.nodes = world.nodes, .pod = *pod};
  std::vector<const NodeInfo*> nodes;
  for (const NodeInfo& node : world.nodes.cluster().nodes()) nodes.push_back(&node);
  nodes.resize(nodes.size() - filtered_out);
  Numbers scores(nodes.size());
  if (const Scorer scorer(subject); scorer.applies()) scorer.score(nodes, scores);
  return scores;
}

std::string preferring(const std::string& kind, const std::string& terms) {
  return "'affinity':{'" + kind + "':{'preferredDuringSchedulingIgnoredDuringExecution':[" + terms + "]}}";
}

std::string liking(int weight, const std::string& label) {
  return "{'weight':" + std::to_string(weight) + ",'preference':{'matchExpressions':[{'key':'" + label +
         "','operator':'Exists'}]}}";
}

std::string weighted(int weight, const std::string& term) {
  return "{'weight':" + std::to_string(weight) + ",'podAffinityTerm':{" + term + "}}";
}

std::string prefix(const std::string& path) { return "'berth.dev/prefix':'" + path + "'"; }

TEST_CASE("allocation scores on a node of 4 CPUs, 8Gi and 8 GPUs") {
  struct Row {
    const char* name;
    std::string resident;
    std::string pod;
    std::int64_t least;
    std::int64_t balance;
    std::int64_t most;
  };
  const Row row = GENERATE(values<Row>({
      {"empty node", "'cpu':0,'memory':0", "'cpu':1,'memory':'1Gi'", 81, 93, 18},
      {"half full", "'cpu':2,'memory':'1Gi'", "'cpu':1,'memory':'1Gi'", 50, 75, 50},
      {"no request counts as a little", "", "", 95, 0, 4},
      {"zero counts as nothing", "'cpu':0,'memory':0", "'cpu':0,'memory':0", 100, 0, 0},
      {"only packing sees GPUs", "'cpu':0,'memory':0,'x.io/gpu':6", "'cpu':1,'memory':0,'x.io/gpu':2", 87, 87, 62},
  }));
  CAPTURE(row.name);
  PodFixture world({{.name = "n", .allocatable = "'x.io/gpu':8"}},
                   {{.name = "resident", .node = "n", .requests = row.resident}});
  const api::PodPtr pod = make_pod({.requests = row.pod});
  const NodeInfo& node = *world.nodes.cluster().find("n");
  CHECK(AllocationScore(*pod, NodeScoring::LeastAllocated).least_allocated(node) == row.least);
  CHECK(AllocationScore(*pod, NodeScoring::LeastAllocated).of(node) == row.least + row.balance);
  CHECK(AllocationScore(*pod, NodeScoring::MostAllocated).of(node) == row.most);
}

TEST_CASE("soft taints and preferred nodes are scaled among the nodes that passed") {
  const std::string one = "{'key':'one','effect':'PreferNoSchedule'}";
  PodFixture world({{"a"},
                    {.name = "b", .labels = "'ssd':''", .spec = "'taints':[" + one + "]"},
                    {.name = "c",
                     .labels = "'ssd':'','new':''",
                     .spec = "'taints':[" + one + ",{'key':'two','effect':'PreferNoSchedule'}]"}});
  CHECK(scores_of<SoftTaintScore>(world, {}) == Numbers{100, 50, 0});
  CHECK(scores_of<SoftTaintScore>(world, {}, 1) == Numbers{100, 0});
  CHECK(scores_of<SoftTaintScore>(world, {.spec = "'tolerations':[{'key':'one'}]"}) == Numbers{100, 100, 0});
  const PodSketch picky{.spec = preferring("nodeAffinity", liking(10, "ssd") + "," + liking(30, "new"))};
  CHECK(scores_of<PreferredNodeScore>(world, picky) == Numbers{0, 25, 100});
  CHECK(scores_of<PreferredNodeScore>(world, picky, 1) == Numbers{0, 100});
}

TEST_CASE("preferences between pods count in both directions") {
  PodFixture world(
      {{"a"}, {"b"}, {"c"}},
      {{.name = "1", .node = "a", .labels = app("db")},
       {.name = "2", .node = "a", .labels = app("db")},
       {.name = "3", .node = "b", .labels = app("db"), .spec = near(pods_of("needed", host))},
       {.name = "4", .node = "c", .spec = preferring("podAntiAffinity", weighted(3, pods_of("needed", host)))}});
  const std::string db = weighted(10, pods_of("db", host));
  CHECK(scores_of<PreferredPodScore>(world, {.spec = preferring("podAffinity", db)}) == Numbers{100, 50, 0});
  CHECK(scores_of<PreferredPodScore>(world, {.spec = preferring("podAntiAffinity", db)}) == Numbers{0, 50, 100});
  CHECK(scores_of<PreferredPodScore>(world, {.labels = app("needed")}) == Numbers{75, 100, 0});
}

TEST_CASE("soft spread favours emptier domains, and replicas get it unasked") {
  const std::string web = app("web");
  PodFixture world({{"a", in_zone("a")}, {"b", in_zone("b")}, {"bare"}}, {{.name = "1", .node = "a", .labels = web},
                                                                          {.name = "2", .node = "a", .labels = web},
                                                                          {.name = "3", .node = "b", .labels = web}});
  // Two domains: round(2 ln 4) is 3, and round(ln 4) is 1.
  CHECK(scores_of<SoftSpreadScore>(world, {.spec = spread(pods_of("web", zone), 1, "ScheduleAnyway")}) ==
        Numbers{33, 100, 0});

  // 4 ln 5 + 2 + 4, 2 ln 5 + 2 + 4 and 2 round to 12, 9 and 2.
  const Numbers by_default{16, 41, 100};
  const auto owned_by = [&](const std::string& kind) {
    return PodSketch{.labels = web, .meta = "'ownerReferences':[{'kind':'" + kind + "','controller':true}]"};
  };
  CHECK(scores_of<SoftSpreadScore>(world, owned_by("ReplicaSet")) == by_default);
  CHECK(scores_of<SoftSpreadScore>(world, owned_by("Job")) == Numbers{0, 0, 0});
  world.put_json<api::Service>("'namespace':'default','name':'web'", "'spec':{'selector':{" + web + "}}");
  CHECK(scores_of<SoftSpreadScore>(world, {.labels = web}) == by_default);
}

TEST_CASE("an image counts by its size and by the share of nodes that have it") {
  const auto holding = [](std::int64_t mebibytes) {
    return "{'names':['work:latest'],'sizeBytes':" + std::to_string(mebibytes << 20) + "}";
  };
  PodFixture world({{.name = "huge", .images = holding(4000)},
                    {.name = "large", .images = holding(800)},
                    {.name = "tiny", .images = holding(20)},
                    {"none"}});
  CHECK(scores_of<ImageScore>(world, {}) == Numbers{100, 59, 0, 0});
}

TEST_CASE("the prefix score is the number of leading segments that a node has seen") {
  PodFixture world({{"a"}, {"b"}, {"c"}}, {{.name = "1", .node = "a", .annotations = prefix("models/llama/70b")},
                                           {.name = "2", .node = "b", .annotations = prefix("models/qwen/70b")},
                                           {.name = "3", .node = "c", .annotations = prefix("data/llama/70b")}});
  world.remove_pod("1");
  const auto scores = [&](const std::string& path) {
    return scores_of<PrefixScore>(world, {.annotations = prefix(path)});
  };
  CHECK(scores("models/llama/70b/int8") == Numbers{3, 1, 0});
  CHECK(scores("/models//llama/") == Numbers{2, 1, 0});
  CHECK(scores("models/llam") == Numbers{1, 1, 0});
  CHECK(scores("llama/70b") == Numbers{0, 0, 0});
  world.nodes.remove_node("a");
  world.add_node({"a"});
  CHECK(scores("models/llama") == Numbers{0, 1, 0});
}

TEST_CASE("a full prefix index drops the least recently used, and a tail before its head") {
  cache::PrefixIndex index;
  const std::vector<std::size_t> old_chain{1, 2, 3};
  const std::vector<std::size_t> used_again{4, 5};
  index.record(0, used_again);
  index.record(0, old_chain);
  index.record(1, old_chain);
  index.record(0, used_again);
  std::size_t next = 100;
  const auto add_others = [&](std::size_t count) {
    for (; count > 0; --count) index.record(0, std::vector{next++});
  };
  add_others(cache::PrefixIndex::capacity - 5);
  for (const std::size_t left : {3U, 2U, 1U, 0U}) {
    CHECK(index.matched(0, old_chain) == left);
    CHECK(index.matched(0, used_again) == 2);
    add_others(1);
  }
  CHECK(index.matched(1, old_chain) == 3);
  CHECK(index.holders(1) == std::set<cache::NodeId>{1});
}

TEST_CASE("the best node is picked, in a small cluster and in one that is sampled") {
  const int others = GENERATE(2, 1000);
  PodFixture world(
      {{"busy", "'ssd':''"}, {"calm"}},
      {{.name = "1", .node = "busy", .requests = "'cpu':3,'memory':'6Gi'", .annotations = prefix("models")}});
  for (int i = 0; i < others; ++i) {
    const std::string name = "half-" + std::to_string(i);
    world.add_node({name});
    world.add_pod({.name = name, .node = name, .requests = "'cpu':2,'memory':'4Gi'"});
  }
  const std::string small = "'cpu':1,'memory':'1Gi'";
  SECTION("spreading") { CHECK(world.place({.requests = small}) == "calm"); }
  SECTION("packing") {
    world.config.scheduler.unqueued_scoring = NodeScoring::MostAllocated;
    CHECK(world.place({.requests = small}) == "busy");
  }
  SECTION("a preferred node") {
    CHECK(world.place({.requests = small, .spec = preferring("nodeAffinity", liking(1, "ssd"))}) == "busy");
  }
  SECTION("a warm node") { CHECK(world.place({.requests = small, .annotations = prefix("models/new")}) == "busy"); }
  SECTION("a warm node that is too full") {
    CHECK(world.place({.requests = cpu(2), .annotations = prefix("models")}) == "calm");
  }
  SECTION("a prefix counts from the decision on") {
    for (const char* name : {"first", "second", "third", "fourth"}) {
      CHECK(world.place({.name = name, .requests = small, .annotations = prefix("data")}) == "calm");
    }
  }
}

// Every node has some of what the pods below prefer.
void add_mixed_nodes(PodFixture& world, std::mt19937& random, int count) {
  const auto maybe = [&](const std::string& text) { return random() % 2 == 0 ? text : std::string(); };
  for (int i = 0; i < count; ++i) {
    const std::string name = fmt::format("n{}", i);
    world.add_node({.name = name,
                    .labels = in_zone(std::to_string(i % 3)) + maybe(",'ssd':''") + maybe(",'fast':''"),
                    .spec = maybe("'taints':[{'key':'old','effect':'PreferNoSchedule'}]"),
                    .images = maybe("{'names':['work:latest'],'sizeBytes':900000000}")});
    if (random() % 3 > 0) continue;
    world.add_pod({.name = name, .node = name, .labels = app("web"), .annotations = maybe(prefix("models/a"))});
  }
}

template <typename Scorer>
void check_ideal_nodes(PodFixture& world, const PodSketch& sketch) {
  const api::PodPtr pod = make_pod(sketch);
  const CycleState subject{.nodes = world.nodes, .pod = *pod};
  const Scorer scorer(subject);
  REQUIRE(scorer.applies());
  const Numbers scores = scores_of<Scorer>(world, sketch);
  int ideal = 0;
  for (const NodeInfo& node : world.nodes.cluster().nodes()) {
    if (!scorer.is_ideal(node)) continue;
    REQUIRE(scores[node.id] == std::ranges::max(scores));
    ++ideal;
  }
  CHECK(ideal > 0);
}

const std::string replica = "'ownerReferences':[{'kind':'ReplicaSet','controller':true}]";

TEST_CASE("no node scores higher than an ideal one") {
  const unsigned seed = GENERATE(range(0U, 10U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  PodFixture world;
  add_mixed_nodes(world, random, 60);
  check_ideal_nodes<SoftTaintScore>(world, {});
  check_ideal_nodes<PreferredNodeScore>(
      world, {.spec = preferring("nodeAffinity", liking(1, "ssd") + "," + liking(9, "fast"))});
  check_ideal_nodes<SoftSpreadScore>(world, {.labels = app("web"), .meta = replica});
  check_ideal_nodes<SoftSpreadScore>(world, {.spec = spread(pods_of("web", zone), 1, "ScheduleAnyway")});
  check_ideal_nodes<PreferredPodScore>(world,
                                       {.spec = preferring("podAntiAffinity", weighted(5, pods_of("web", host)))});
  check_ideal_nodes<ImageScore>(world, {});
  check_ideal_nodes<PrefixScore>(world, {.annotations = prefix("models/a")});
}

TEST_CASE("in a large cluster too, large weights count by their share") {
  PodFixture world({{"both", "'ssd':'','fast':''"}}, {{.name = "1", .node = "both", .requests = "'cpu':'3900m'"}});
  for (int i = 0; i < 200; ++i) world.add_node({fmt::format("n{}", i), "'ssd':''"});
  const std::string preferences = liking(100, "ssd") + "," + liking(100, "ssd") + "," + liking(100, "fast");
  CHECK(world.place({.requests = "'cpu':'100m'", .spec = preferring("nodeAffinity", preferences)}) != "both");
}

TEST_CASE("preferences that exclude each other do not add up") {
  PodFixture world({{"first", in_zone("a")}, {"second", in_zone("b")}});
  const auto liking_zone = [](int weight, const std::string& name) {
    return fmt::format(
        "{{'weight':{},'preference':{{'matchExpressions':[{{'key':'{}','operator':'In','values':['{}']}}]}}}}", weight,
        zone, name);
  };
  const std::string zones = liking_zone(100, "a") + "," + liking_zone(50, "b") + "," + liking_zone(50, "c");
  const api::PodPtr pod = make_pod({.spec = preferring("nodeAffinity", zones)});
  const PreferredNodeScore scorer({.nodes = world.nodes, .pod = *pod});
  const NodeInfo& first = *world.nodes.cluster().find("first");
  const NodeInfo& second = *world.nodes.cluster().find("second");
  CHECK(scorer.is_ideal(first));
  CHECK_FALSE(scorer.is_ideal(second));
  CHECK(scorer.estimate(first) - scorer.estimate(second) == 50);
}

TEST_CASE("in a large cluster, an image that is too rare to count draws no pods") {
  const std::string large = "'cpu':64,'memory':'256Gi'";
  PodFixture world(
      {{.name = "has", .allocatable = large, .images = "{'names':['work:latest'],'sizeBytes':500000000}"}});
  for (int i = 0; i < 110; ++i) world.add_node({.name = fmt::format("n{}", i), .allocatable = large});
  std::set<std::string> hosts;
  for (int i = 0; i < 30; ++i) hosts.insert(world.place({.name = std::to_string(i), .requests = "'cpu':'100m'"}));
  CHECK(hosts.size() == 30);
}

TEST_CASE("in a large cluster, replicas go evenly over zones and hosts, and not to much fuller nodes") {
  PodFixture world;
  for (int i = 0; i < 600; ++i) {
    const std::string name = fmt::format("{}-{}", i % 3, i);
    world.add_node({name, in_zone(std::to_string(i % 3))});
    if (i >= 120) world.add_pod({.name = name, .node = name, .requests = cpu(2)});
  }
  std::set<std::string> hosts;
  std::map<char, int> by_zone;
  for (int i = 1; i <= 90; ++i) {
    const std::string node =
        world.place({.name = fmt::format("web-{}", i), .requests = cpu(1), .labels = app("web"), .meta = replica});
    REQUIRE(hosts.insert(node).second);
    REQUIRE(++by_zone[node.front()] == (i + 2) / 3);
    REQUIRE(std::stoi(node.substr(2)) < 120);
  }
}

}  // namespace
}  // namespace berth::test::scores_test
