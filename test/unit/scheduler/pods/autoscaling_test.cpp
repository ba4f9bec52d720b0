// Gangs on autoscaled flavors, from their admission until their pods are bound.

#include <catch2/catch.hpp>
#include <random>

#include "scheduler/holds/held_nodes.h"
#include "test/support/queue_fixture.h"

namespace berth::test::autoscaling_test {
namespace {

using Catch::Contains;
using Mode = api::TopologyRequest::Mode;

Job gang(const Name& name, std::int32_t pods, std::int32_t priority = 0) {
  return {.name = name, .queue = "team", .gpus = 8, .priority = priority, .pods = pods, .node = ""};
}

// A cluster with an autoscaled flavor. Pods are created unbound, so that the Scheduler has to bind them.
struct Cloud : QueueFixture {
  explicit Cloud(Queue queue = {.quotas = {{.nominal = 64}}}, std::optional<bool> annotation = true) {
    annotate(annotation);
    queue.name = "team";
    put(queue);
  }

  void annotate(std::optional<bool> autoscaled) {
    put(shared(api::ResourceFlavor{.meta = {.key = {.name = "default"}}, .spec = {.autoscaled = autoscaled}}));
  }
  void put_status(const Name& ns) {
    put(shared(api::ClusterAutoscalerStatus{.meta = {.key = {ns, api::ClusterAutoscalerStatus::only_name}}}));
  }
  void add_node() { put_node("n" + std::to_string(++nodes_added), 8); }

  void create_pods(const Name& job, std::int32_t count, std::size_t pod_set = 0) {
    for (std::int32_t i = 0; i < count; ++i) {
      api::Pod pod = *nodes.gangs().find(key_of(job))->pod_sets.at(pod_set).shape;
      pod.meta.uid = pod.meta.key.name = job.string() + "-" + std::to_string(++pods_created);
      put(shared(std::move(pod)));
    }
  }

  void step(std::int64_t seconds = 0) {
    now += std::chrono::seconds{seconds};
    run_cycles([&](const scheduler::Decisions& decisions) {
      for (const scheduler::Binding& binding : decisions.bindings) ++binds[binding.pod->workload];
      for (const scheduler::PendingPod& pod : decisions.pending_pods) reasons.insert(std::string(pod.reason));
      for (const scheduler::LostRoom& lost : decisions.lost_rooms) requeued.push_back(lost.workload.name.string());
      for (const scheduler::WorkloadWarning& warning : decisions.warnings) events.push_back(warning.reason.string());
      for (const scheduler::PodEviction& each : decisions.evictions)
        displaced.push_back(each.victim->meta.key.name.string());
      return true;
    });
  }

  void start(const Job& job) {
    submit(job);
    step();
    create_pods(job.name, job.pods);
    step();
  }

  int nodes_added = 0;
  int pods_created = 0;
  std::map<Name, int> binds;
  std::set<std::string> reasons;
  Names requeued;
  Names events;
};

TEST_CASE("a flavor is autoscaled as its annotation says, or else where an autoscaler shows") {
  struct Row {
    const char* name;
    std::optional<bool> annotation;
    const char* status_in;
    const char* node_pool;
    bool is_admitted;
    bool names_annotation = false;
  };
  const Row row = GENERATE(values<Row>({
      {"no sign of one", {}, "", "", false, true},
      {"annotated", true, "", "", true},
      {"Cluster Autoscaler", {}, "kube-system", "", true},
      {"in a namespace of its own", {}, "openshift-machine-api", "", true},
      {"a team's ConfigMap of that name", {}, "team", "", false, true},
      {"a fixed pool beside it", false, "kube-system", "", false},
      {"Karpenter", {}, "", "'spec':{}", true},
      {"a static NodePool", {}, "", "'spec':{'replicas':2}", false, true},
  }));
  CAPTURE(row.name);
  Cloud world({.quotas = {{.nominal = 64}}}, row.annotation);
  world.submit(gang("job", 2));
  world.step();
  if (*row.status_in != '\0') world.put_status(row.status_in);
  if (*row.node_pool != '\0') world.put_json<api::NodePool>("'name':'burst'", row.node_pool);
  world.step();
  CHECK(world.running() == (row.is_admitted ? Names{"job"} : Names{}));
  CHECK(world.cause("job").contains("berth.dev/autoscaled") == row.names_annotation);
}

TEST_CASE("a gang that fits on the present nodes is planned on them, and asks for no more") {
  Cloud world;
  world.add_node();
  world.add_node();
  world.start(gang("job", 2));
  CHECK(world.binds["job"] == 2);
  CHECK((world.reasons.empty() && world.events.empty()));
}

TEST_CASE("new nodes go to the oldest gang, whose pods are bound together") {
  Cloud world;
  world.add_node();
  world.start(gang("large", 3));
  world.start(gang("small", 1));
  world.add_node();
  world.step(600);
  CHECK(world.binds.empty());
  CHECK(world.reasons == std::set<std::string>{"Unschedulable"});
  CHECK(world.events == Names{"WaitingForNodes", "WaitingForNodes"});
  CHECK(scheduler::held_nodes(world.nodes, world.holds).all == std::set<Name>{"n1", "n2"});

  world.add_node();
  world.step();
  CHECK(world.binds == std::map<Name, int>{{"large", 3}});
  CHECK(scheduler::held_nodes(world.nodes, world.holds).all.empty());
  CHECK(world.requeued.empty());
}

TEST_CASE("the wait for nodes ends with holdTimeout, or with replanTimeout once the autoscaler is gone") {
  Cloud world({.quotas = {{.nominal = 64}}}, {});
  world.put_status("kube-system");
  world.add_node();
  world.start(gang("job", 2));
  if (GENERATE(false, true)) {
    world.add_node();
    world.step();
    world.erase<api::Node>("n2");
    world.step();
  }
  world.step(3600);
  const auto [stays_away, limit] = GENERATE(table<bool, int>({{true, 60}, {false, 6 * 3600}}));
  world.erase<api::ClusterAutoscalerStatus>(api::ClusterAutoscalerStatus::only_name);
  world.step();
  if (!stays_away) world.put_status("kube-system");
  world.step();
  world.step(limit - 1);
  CHECK(world.requeued.empty());
  world.step(1);
  CHECK(world.requeued == Names{"job"});
}

TEST_CASE("pods that all have places start without those that nobody has created") {
  Cloud world;
  world.add_node();
  world.submit(gang("job", 3));
  world.step();
  const auto [created, want] = GENERATE(table<int, int>({{1, 1}, {2, 0}}));
  world.create_pods("job", created);
  world.step();
  world.step(9);
  CHECK(world.binds["job"] == 0);
  world.step(1);
  CHECK(world.binds["job"] == want);
}

TEST_CASE("the node that came for a first stage is not kept for a later one") {
  Cloud world;
  world.submit(gang("job", 1));
  world.edit("job", [](api::Workload& workload) {
    workload.pod_sets.push_back(workload.pod_sets.front());
    workload.pod_sets.back().name = "other";
  });
  world.step();
  const std::size_t first = GENERATE(0U, 1U);
  world.create_pods("job", 1, first);
  world.add_node();
  world.step();
  world.step(10);
  CHECK(world.binds["job"] == 1);
  world.create_pods("job", 1, 1 - first);
  world.add_node();
  world.step();
  CHECK(world.binds["job"] == 2);
}

TEST_CASE("on an autoscaled flavor, Workloads are preempted for quota and not for room") {
  const auto [quota, want] = GENERATE(table<api::Amount, Names>({{8, {"high"}}, {16, {"high", "low"}}}));
  Cloud world({.quotas = {{.nominal = quota}}, .preemption = {.within_queue = Victims::LowerPriority}});
  world.add_node();
  world.run(gang("low", 1));
  world.run(gang("high", 1, 1));
  CHECK(world.running() == want);
}

TEST_CASE("overprovisioning pods give way once that lets the whole gang start") {
  Cloud world;
  world.add_node();
  world.put_pod("spare-1", 8, -1, "n1");
  world.start(gang("job", 2));
  CHECK(world.displaced.empty());
  world.add_node();
  world.put_pod("spare-2", 8, -1, "n2");
  world.step();
  CHECK_THAT(world.displaced, Catch::UnorderedEquals(Names{"spare-1", "spare-2"}));
}

TEST_CASE("no node is asked for what a ResourceQuota would refuse") {
  Cloud world;
  world.put_resource_quota(1);
  world.run(gang("job", 2));
  CHECK_THAT(world.cause("job"), Contains("ResourceQuota ceiling"));
}

TEST_CASE("a preferred topology is given up for new nodes, and a required one is not") {
  Cloud world({.quotas = {{.nominal = 64, .flavor = "racked"}}});
  world.put_racked_flavor("racked", true);
  world.put_node("a1", 8, "a");
  Job job = gang("job", 2);
  job.topology = {.mode = GENERATE(Mode::Preferred, Mode::Required), .level = rack};
  world.submit(job);
  world.step();
  if (job.topology.mode == Mode::Preferred) {
    CHECK(world.entry("job").admission()->pod_sets.front().topology.levels.empty());
  } else {
    CHECK_THAT(world.cause("job"), Contains("cannot promise a required topology"));
  }
}

// Nodes come, and gangs of mixed priorities arrive and end. Unqueued pods of the same priority compete for the room.
TEST_CASE("whatever the order of events, a gang is bound whole or not at all, and no node idles while one waits") {
  const unsigned seed = Catch::rngSeed() + GENERATE(range(0U, 60U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto below = [&](int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
  Cloud world({.quotas = {{.nominal = 96}}, .backfill = below(2) == 0});
  std::map<Name, int> sizes;
  std::set<Name> with_pods;
  const auto end = [&](const Name& job) {
    for (const auto& [key, pod] : std::map(world.all<api::Pod>())) {
      if (pod->workload == job) world.erase<api::Pod>(key);
    }
    world.erase<api::Workload>(job);
    sizes.erase(job);
  };
  for (int turn = 0; turn < 60; ++turn) {
    const int roll = below(10);
    const Name name = "x" + std::to_string(turn);
    if (roll < 4) {
      Job job = gang(name, sizes[name] = 1 + below(4), below(2));
      job.gpus = below(2) == 0 ? 4 : 8;
      job.seconds = 100'000;
      world.submit(job);
    } else if (roll < 7) {
      world.add_node();
    } else if (roll < 8) {
      world.put_pod(name, 4, 0);
    } else if (!sizes.empty()) {
      end(Name(std::next(sizes.begin(), below(static_cast<int>(sizes.size())))->first));
    }
    world.step(below(20));
    for (const auto& [job, pods] : sizes) {
      if (world.nodes.gangs().is_open(key_of(job)) && with_pods.insert(job).second) world.create_pods(job, pods);
    }
    world.step();

    api::Total most_free = 0;
    for (const cache::NodeInfo& node : world.nodes.cluster().nodes()) {
      REQUIRE(node.resource(gpu).free() >= 0);
      most_free = std::max(most_free, node.resource(gpu).free());
    }
    for (const auto& [job, pods] : sizes) {
      const cache::Gang* open = world.nodes.gangs().find(key_of(job));
      REQUIRE(world.binds[job] == (open == nullptr || open->lacks_room() ? 0 : pods));
      if (open != nullptr && open->lacks_room()) REQUIRE(most_free < open->pod_sets.front().shape->requests.get(gpu));
    }
  }
  CHECK(world.requeued.empty());
}

}  // namespace
}  // namespace berth::test::autoscaling_test
