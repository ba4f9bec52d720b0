#include "scheduler/preemption/pod_preempts_pods.h"

#include <atomic>
#include <catch2/catch.hpp>
#include <thread>

#include "test/support/pod_fixture.h"

namespace berth::test::pod_preempts_pods_test {
namespace {

using namespace scheduler;
using Index = std::optional<std::size_t>;

Index first_fit(cache::NodeState& state, const api::Pod& pod, std::span<const api::PodPtr> victims, std::size_t start) {
  const Filters filters(state, pod);
  cache::Trial trial(state.cluster());
  return first_fit_among(filters, *state.cluster().find("n"), victims, start, trial);
}

// The node, then the victims.
std::string choice_for(PodFixture& world, const PodSketch& sketch) {
  const api::PodPtr pod = make_pod(sketch);
  const auto preemption = choose_victims(Filters(world.nodes, *pod));
  if (!preemption) return "";
  std::vector<std::string> words{preemption->node->name.string() + ":"};
  for (const api::PodPtr& victim : preemption->victims) words.push_back(victim->meta.key.name.string());
  return joined(words);
}

PodSketch on(const std::string& node, const std::string& name, int priority, int cpus, const std::string& labels = "") {
  return {.name = name, .node = node, .priority = priority, .requests = cpu(cpus), .labels = labels};
}

PodSketch started_in(int year, PodSketch pod) {
  pod.status = "'startTime':'" + std::to_string(year) + "-01-01T00:00:00Z'";
  return pod;
}

TEST_CASE("the preemption predicate finds the first victim with which the pod fits") {
  PodFixture world({{"n", in_zone("a")}, {.name = "full", .labels = in_zone("b"), .allocatable = "'pods':0"}});
  const std::vector<api::PodPtr> victims{
      world.add_pod(on("n", "web-1", 0, 1, app("web"))),
      make_pod(on("n", "gone", 0, 4)),
      world.add_pod({.name = "server", .node = "n", .requests = cpu(1), .ports = "{'hostPort':80}"}),
      world.add_pod(on("n", "web-2", 0, 1, app("web"))),
      world.add_pod({.name = "shy", .node = "n", .spec = apart(pods_of("loud", host))}),
  };
  world.add_pod(on("n", "stays", 0, 1));
  struct Row {
    const char* name;
    PodSketch pod;
    std::size_t start;
    Index want;
  };
  const std::vector<Row> rows{
      {"the first is enough", {.requests = cpu(1)}, 0, 0},
      {"a pod that fits anyway still takes one", {}, 0, 0},
      {"a missing victim frees nothing", {.requests = cpu(2)}, 0, 2},
      {"those before the start go untested", {.requests = cpu(1)}, 3, 3},
      {"a start past the end", {.requests = cpu(1)}, 5, std::nullopt},
      {"not even all", {.requests = cpu(4)}, 0, std::nullopt},
      {"a port", {.ports = "{'hostPort':80}"}, 0, 2},
      {"its anti-affinity", {.spec = apart(pods_of("web", host))}, 0, 3},
      {"a victim's anti-affinity", {.labels = app("loud")}, 0, 4},
      {"spread", {.labels = app("web"), .spec = spread(pods_of("web", zone))}, 0, 3},
      {"it needs a victim's company", {.requests = cpu(3), .spec = near(pods_of("web", host))}, 0, std::nullopt},
  };
  for (const Row& row : rows) {
    CAPTURE(row.name);
    CHECK(first_fit(world.nodes, *make_pod(row.pod), victims, row.start) == row.want);
  }
  CHECK(first_fit(world.nodes, *make_pod({}), {}, 0) == std::nullopt);
}

TEST_CASE("the fewest and least important victims are chosen") {
  struct Row {
    const char* name;
    std::vector<PodSketch> pods;
    int cpus;
    std::string want;
  };
  const PodSketch b_is_closed = on("b", "senior", 99, 4);
  const std::string guarded = app("guarded");
  const std::vector<Row> rows{
      {"equals are safe", {on("a", "peer", 10, 4), b_is_closed}, 1, ""},
      {"none in vain", {on("a", "low", 1, 2), on("a", "high", 50, 2), b_is_closed}, 3, ""},
      {"the reprieve",
       {on("a", "least", 1, 1), on("a", "bulky", 2, 2), on("a", "best", 3, 1), b_is_closed},
       2,
       "a: bulky"},
      {"the younger goes",
       {started_in(2020, on("a", "x", 1, 2)), started_in(2025, on("a", "y", 1, 2)), b_is_closed},
       2,
       "a: y"},
      {"lowest top priority", {on("a", "x", 5, 4), on("b", "y", 4, 2), on("b", "z", 3, 2)}, 4, "b: y z"},
      {"lowest sum", {on("a", "w", 5, 2), on("a", "x", 4, 2), on("b", "y", 5, 2), on("b", "z", 1, 2)}, 4, "b: y z"},
      {"fewest, even below zero", {on("a", "w", -5, 2), on("a", "x", -5, 2), on("b", "y", -5, 4)}, 4, "b: y"},
      {"latest start", {started_in(2020, on("a", "x", 1, 4)), started_in(2025, on("b", "y", 1, 4))}, 4, "b: y"},
      {"a budget that allows one", {on("a", "x", 1, 4, guarded), on("b", "y", 9, 4)}, 4, "a: x"},
      {"but not two", {on("a", "w", 1, 2, guarded), on("a", "x", 1, 2, guarded), on("b", "y", 9, 4)}, 4, "b: y"},
      {"unless one is counted already",
       {on("a", "counted", 1, 2, guarded), on("a", "x", 1, 2, guarded), on("b", "y", 9, 4)},
       4,
       "a: counted x"},
      {"a budget is only a preference",
       {on("a", "w", 1, 2, guarded), on("a", "x", 1, 2, guarded), b_is_closed},
       4,
       "a: w x"},
      {"who would break it is reprieved first",
       {on("a", "w", 2, 1, guarded), on("a", "x", 1, 2, guarded), on("a", "y", 9, 1), b_is_closed},
       2,
       "a: y w"},
  };
  for (const Row& row : rows) {
    CAPTURE(row.name);
    PodFixture world({{"a"}, {"b"}}, row.pods);
    world.put_json<api::PodDisruptionBudget>(
        "'namespace':'default','name':'budget'",
        "'spec':{'selector':{'matchLabels':{" + guarded +
            "}}},'status':{'disruptionsAllowed':1,'disruptedPods':{'counted':null}}");
    CHECK(choice_for(world, {.priority = 10, .requests = cpu(row.cpus)}) == row.want);
  }
}

TEST_CASE("a preemptor whose victim is always replaced in its way stops, until something new happens") {
  PodFixture world({{"a", in_zone("z")}, {"b", in_zone("z")}});
  int serial = 0;
  const auto add_rival = [&] {
    world.add_pod(
        {.name = "rival" + std::to_string(++serial), .node = serial % 2 == 0 ? "a" : "b", .labels = app("rival")});
  };
  add_rival();
  world.add_pod({.name = "urgent", .priority = 10, .spec = apart(pods_of("rival", zone))});
  Decisions decisions = world.settle();
  for (; !decisions.evictions.empty() && serial < 20; decisions = world.settle()) {
    world.remove_pod(decisions.evictions.front().victim->meta.key.name);
    add_rival();
  }
  CHECK(serial - 1 == cache::PreemptionRounds::unconditional);
  CHECK_THAT(decisions.pending_pods.back().why->message(), Catch::Contains("again and again"));

  world.add_node({"c", in_zone("z")});
  CHECK(world.settle().evictions.size() == 1);
}

TEST_CASE("a nomination lapses if its victim never stops, and whoever it keeps waiting is told of it") {
  PodFixture world({{"n"}}, {on("n", "stuck", 1, 2)});
  world.add_pod({.name = "urgent", .priority = 10, .requests = cpu(4)});
  world.settle();
  world.add_pod({.name = "small", .requests = cpu(1)});
  CHECK_THAT(world.settle().pending_pods.back().why->message(),
             Catch::Contains("Room on node n is kept for pod default/urgent"));

  const bool lapses = GENERATE(false, true);
  world.now += world.config.scheduler.hold_timeout - std::chrono::seconds{lapses ? 0 : 1};
  world.nodes.scheduling_queue().activate_all();
  CHECK(world.settle().bindings.size() == (lapses ? 1 : 0));
}

TEST_CASE("a preemptor is nominated, and the freed room is kept for it") {
  PodFixture world({{"n"}}, {on("n", "x", 1, 2), on("n", "y", 1, 2)});
  world.add_pod({.name = "urgent", .priority = 10, .requests = cpu(4)});
  Decisions decisions = world.settle();
  REQUIRE(decisions.evictions.size() == 2);
  CHECK(decisions.pending_pods.at(0).nominated_node.str() == "n");

  world.remove_pod("x");
  CHECK(world.settle().evictions.empty());
  CHECK(world.fits({.priority = 10, .requests = cpu(1)}).empty());
  CHECK(world.fits({.priority = 11, .requests = cpu(1)}) == "n");

  SECTION("it starts once the last victim is gone") {
    world.remove_pod("y");
    CHECK(world.settle().bindings.at(0).pod->meta.key.name.str() == "urgent");
  }
  SECTION("the room is given back when it goes") {
    CHECK(world.place({.name = "small", .requests = cpu(1)}).empty());
    world.remove_pod("urgent");
    CHECK(world.settle().bindings.at(0).pod->meta.key.name.str() == "small");
  }
  SECTION("a greater preemptor takes the nomination") {
    world.add_pod({.name = "greater", .priority = 20, .requests = cpu(4)});
    decisions = world.settle();
    CHECK(world.nodes.cluster().nominated_node({"default", "greater"}) != nullptr);
    CHECK(decisions.pending_pods.back().pod->meta.key.name.str() == "urgent");
    CHECK(decisions.pending_pods.back().nominated_node.empty());
  }
  SECTION("it tries again when a victim is spared") {
    world.nodes.forget_eviction({"default", "y"});
    CHECK(world.settle().evictions.size() == 1);
  }
}

TEST_CASE("after a restart a preemptor waits for the victims that it has") {
  PodSketch victim = on("a", "victim", 5, 4);
  victim.meta = terminating;
  victim.status = "'conditions':[{'type':'DisruptionTarget','status':'True','reason':'PreemptionByScheduler'}]";
  PodFixture world({{"a"}, {"b"}}, {victim, on("b", "cheaper", 1, 4)});
  world.add_pod({.priority = 10, .requests = cpu(4), .status = "'nominatedNodeName':'a'"});
  const Decisions decisions = world.settle();
  CHECK(decisions.evictions.empty());
  CHECK(decisions.pending_pods.at(0).nominated_node.str() == "a");
}

TEST_CASE("no affinity rests on a nominee") {
  PodFixture world({{"n"}});
  world.add_pod({.name = "nominee", .priority = 5, .labels = app("db"), .status = "'nominatedNodeName':'n'"});
  CHECK(world.fits({.spec = near(pods_of("db", host))}).empty());
  CHECK(world.fits({.spec = apart(pods_of("db", host))}).empty());
}

// Run under TSan too. The writers leave node n alone, so every answer about it is known.
TEST_CASE("preemption checks and informers' writes share the cache") {
  using cache::SchedulerCache;
  constexpr int rounds = 500;
  SchedulerCache cache;
  const std::vector<api::PodPtr> victims{make_pod(on("n", "x", 1, 2)), make_pod(on("n", "y", 1, 2, app("web")))};
  {
    const SchedulerCache::Editor state(cache);
    state->set_node(make_node({"n"}));
    for (const api::PodPtr& victim : victims) state->set_pod(victim);
  }

  std::atomic<int> wrong = 0;
  const auto write = [&](const std::string& writer) {
    for (int round = 0; round < rounds; ++round) {
      const std::string name = writer + std::to_string(round % 7);
      const auto node = make_node({name, in_zone(std::to_string(round % 3))});
      const api::PodPtr pod = make_pod(on(name, name, 5, 4, app("web")));
      const SchedulerCache::Editor state(cache);
      state->set_node(node);
      state->set_pod(pod);
      if (round % 2 == 0) state->remove_node(name);
      if (round % 3 == 0) state->remove_pod(pod->meta.key);
    }
  };
  const auto preempt = [&] {
    for (int round = 0; round < rounds; ++round) {
      const api::PodPtr pod = make_pod({.priority = 10, .requests = cpu(1), .spec = apart(pods_of("web", host))});
      const SchedulerCache::Editor state(cache);
      const auto preemption = choose_victims(Filters(*state, *pod));
      if (first_fit(*state, *pod, victims, 0) != 1 || !preemption || preemption->victims != std::vector{victims[1]})
        ++wrong;
    }
  };
  const auto read = [&] {
    for (int round = 0; round < rounds; ++round) {
      const SchedulerCache::View state(cache);
      if (state->cluster().find("n")->pods.size() != victims.size()) ++wrong;
    }
  };
  {
    const std::array threads{std::jthread(write, "a"), std::jthread(write, "b"), std::jthread(preempt),
                             std::jthread(preempt), std::jthread(read)};
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace berth::test::pod_preempts_pods_test
