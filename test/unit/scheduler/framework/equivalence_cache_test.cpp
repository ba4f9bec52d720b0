// What is kept about each node equals what a look at all of them finds, in trials and out of them.

#include <fmt/core.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <random>
#include <set>

#include "scheduler/framework/capacity.h"
#include "scheduler/framework/nearest_nodes.h"
#include "scheduler/framework/node_search.h"
#include "test/support/pod_fixture.h"

namespace berth::test::equivalence_cache_test {
namespace {

using namespace scheduler;

// Enough for RejectionCounts of three levels.
constexpr int node_names = 90;

void check_cached_results(const Handle& handle, const api::PodPtr& probe) {
  cache::NodeState& state = handle.nodes;
  const Filters filters(state, *probe);
  Diagnosis expected(state.cluster().node_count());
  std::vector<NodeId> open;
  for (const NodeInfo& node : state.cluster().nodes()) {
    if (!node.node) continue;
    const FilterStatus rejection = filters.explain(node, expected);
    if (rejection == passes) open.push_back(node.id);
    if (preemption_may_help(rejection)) expected.add_preemptible();
  }
  NodeSearch search(handle.equivalence, probe, filters, config::NodeScoring::MostAllocated);
  REQUIRE(search.open_nodes() == open);
  const Diagnosis kept = search.diagnose(Wording::Full);
  REQUIRE(kept.causes(Diagnosis::Order::WithCounts) == expected.causes(Diagnosis::Order::WithCounts));
  REQUIRE(kept.no_victims() == expected.no_victims());

  std::vector<std::pair<bool, double>> distances;
  NearestNodes nearest(handle, probe);
  while (const auto id = nearest.next()) {
    const NodeInfo& node = state.cluster()[*id];
    distances.emplace_back(!suits(*probe, node),
                           suits(*probe, node) ? share_in_the_way(state.cluster(), *probe, node) : 0);
  }
  REQUIRE(distances.size() == state.cluster().node_count());
  REQUIRE(std::ranges::is_sorted(distances));
}

TEST_CASE("rankings and rejection counts follow every change, whether or not they look during a trial") {
  const unsigned seed = GENERATE(range(0U, 8U));
  std::mt19937 random(seed);
  const auto below = [&](int count) { return static_cast<int>(random() % static_cast<unsigned>(count)); };
  const auto node_name = [&] { return fmt::format("n{}", below(node_names)); };
  const auto pod_name = [&] { return fmt::format("p{}", below(2 * node_names)); };
  PodFixture world;
  cache::Cluster& cluster = world.nodes.cluster();
  const std::vector probes{make_pod({.requests = cpu(1)}), make_pod({.requests = cpu(3) + ",'memory':'5Gi'"})};
  const auto maybe_check = [&] {
    for (const api::PodPtr& probe : probes) {
      if (below(6) == 0) check_cached_results(world.handle(), probe);
    }
  };
  const auto try_a_pod = [&](cache::Trial& trial) {
    const NodeInfo* node = cluster.find(node_name());
    if (node == nullptr) return;
    node->pods.empty() ? trial.add_pod(probes.back(), node->id) : trial.remove_pod(node->pods.front(), node->id);
    maybe_check();
  };

  for (int step = 0; step < 400; ++step) {
    CAPTURE(seed, step);
    const int kind = below(10);
    if (kind < 3) {
      world.add_node(
          {.name = node_name(),
           .spec = below(5) > 0 ? "" : fmt::format("'taints':[{{'key':'t{}','effect':'NoSchedule'}}]", below(3))});
    } else if (kind < 6) {
      world.add_pod({.name = pod_name(), .node = node_name(), .requests = cpu(1 + below(3))});
    } else if (kind == 6) {
      below(2) == 0 ? world.nodes.remove_node(node_name()) : world.remove_pod(pod_name());
    } else {
      cache::Trial outer(cluster);
      try_a_pod(outer);
      {
        cache::Trial inner(cluster);
        try_a_pod(inner);
      }
      try_a_pod(outer);
    }
    maybe_check();
  }
}

TEST_CASE("a capacity hint that keeps its count answers as one that counts afresh") {
  const unsigned seed = GENERATE(range(0U, 20U));
  std::mt19937 random(seed);
  const auto below = [&](int count) { return static_cast<int>(random() % static_cast<unsigned>(count)); };
  constexpr int nodes = 12;
  PodFixture world;
  for (int i = 0; i < nodes; ++i) world.add_node({fmt::format("n{}", i)});
  cache::Cluster& cluster = world.nodes.cluster();
  cache::CapacityHint kept{.pod = make_pod({.requests = cpu(2)}), .missing = 8 + below(8)};
  std::vector<NodeId> heard;
  std::set<bool> answers;
  for (int step = 0; step < 300; ++step) {
    CAPTURE(seed, step);
    const std::string node = fmt::format("n{}", below(nodes));
    // Room that is taken is no news.
    if (below(2) == 0) {
      world.remove_pod(node);
      kept.changed.push_back(heard.emplace_back(cluster.find(node)->id));
    } else {
      world.add_pod({.name = node, .node = node, .requests = cpu(4)});
    }
    cache::CapacityHint fresh{.pod = kept.pod, .missing = kept.missing, .changed = {heard.begin(), heard.end()}};
    const bool granted = may_fit(cluster, fresh, {});
    REQUIRE(may_fit(cluster, kept, {}) == granted);
    answers.insert(granted);
  }
  CHECK(answers.size() == 2);
}

TEST_CASE("a trial costs nothing to a reader that did not look during it") {
  cache::NodeChangeLog journal;
  cache::NodeChangeLog::Reader absent;
  cache::NodeChangeLog::Reader present;
  const auto news_for = [&](cache::NodeChangeLog::Reader& reader) {
    const auto changed = journal.catch_up(reader).value();
    return std::vector(changed.begin(), changed.end());
  };
  CHECK_FALSE(journal.catch_up(absent));
  CHECK_FALSE(journal.catch_up(present));

  journal.note(1, 10);
  journal.begin_trial();
  journal.note(2, 10);
  CHECK(news_for(present) == std::vector<NodeId>{2, 1});
  journal.note(3, 10);
  journal.end_trial();
  CHECK(news_for(absent) == std::vector<NodeId>{1});
  CHECK(news_for(present) == std::vector<NodeId>{2});

  for (NodeId id = 0; id < 1000; ++id) journal.note(id % 10, 10);
  CHECK_FALSE(journal.catch_up(absent));
}

}  // namespace
}  // namespace berth::test::equivalence_cache_test
