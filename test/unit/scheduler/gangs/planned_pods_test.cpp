// Admission where more than quota and free room has a say: topology, ResourceQuotas, unqueued pods and stuck victims.

#include <catch2/catch.hpp>
#include <limits>

#include "api/keys.h"
#include "scheduler/gangs/planned_pods.h"
#include "test/support/queue_fixture.h"

namespace berth::test::planned_pods_test {
namespace {

using Catch::Contains;
using Mode = api::TopologyRequest::Mode;

const api::TopologyRequest one_rack{.mode = Mode::Required, .level = rack};
const api::PreemptionPolicy lower{.within_queue = Victims::LowerPriority};

Job gang(const Name& name, std::int32_t pods, std::int32_t priority = 0, const Name& node = "") {
  return {.name = name, .queue = "team", .gpus = 8, .priority = priority, .pods = pods, .node = node};
}

Job with(Job job, api::TopologyRequest topology) {
  job.topology = std::move(topology);
  return job;
}

// Nodes a1, a2, b1 and b2, in racks a and b.
struct Racks : QueueFixture {
  explicit Racks(Queue queue = {.quotas = {{.nominal = 99}}}) {
    for (const std::string name : {"a1", "a2", "b1", "b2"}) put_node(name, 8, name.substr(0, 1));
    put_racked_flavor("racked");
    put_racked_flavor("cloud", true);
    queue.name = "team";
    put(queue);
  }
};

TEST_CASE("a flavor's Topology and a pod set's request must agree") {
  struct Row {
    const char* name;
    std::vector<Name> flavors;
    api::TopologyRequest request;
    const char* flavor;
    const char* cause = "";
  };
  const Row row = GENERATE(values<Row>({
      {"a request skips plain flavors", {"plain", "racked"}, one_rack, "racked"},
      {"no request skips those with a Topology", {"racked", "plain"}, {}, "plain"},
      {"unless there are no others", {"racked"}, {}, "racked"},
      {"none has one", {"plain"}, one_rack, "", "\"plain\" does not support TopologyAwareScheduling"},
      {"an unknown level", {"racked"}, {.mode = Mode::Preferred, .level = "row"}, "", "requested level row"},
      {"an unknown level of slices", {"racked"}, {.slices = {{"row", 1}}}, "", "requested level row"},
      {"slices wider than the whole",
       {"racked"},
       {.mode = Mode::Required, .level = api::label::hostname, .slices = {{rack, 1}}},
       "",
       "is above level"},
      {"slices of nothing", {"racked"}, {.slices = {{rack, 0}}}, "", "must be positive"},
      {"an autoscaled flavor's present nodes", {"cloud"}, one_rack, "cloud"},
  }));
  CAPTURE(row.name);
  Queue queue;
  for (const Name& flavor : row.flavors) queue.quotas.push_back({.nominal = 99, .flavor = flavor});
  Racks world(queue);
  world.run(with(gang("job", 2), row.request));
  CHECK(world.flavor("job") == row.flavor);
  CHECK_THAT(world.cause("job"), Contains(row.cause));
}

TEST_CASE("the admission says where the pods go, whoever binds them") {
  Racks world({.quotas = {{.nominal = 99, .flavor = "racked"}}});
  world.run(gang("first", 1, 0, "a1"));
  Job job = with(gang("job", 2), one_rack);
  const bool names_berth = GENERATE(true, false);
  if (!names_berth) job.node.reset();
  world.run(job);

  const api::PodSetAssignment& assignment = world.entry("job").admission()->pod_sets.front();
  CHECK(assignment.topology == api::TopologyAssignment{{api::label::hostname}, {{{"b1"}, 1}, {{"b2"}, 1}}});
  CHECK(world.nodes_of("job") == Names{"b1", "b2"});
  const auto amended =
      scheduler::merge_admission({}, *world.workloads.at("job"), "team", assignment, world.queues.catalog());
  CHECK(amended.value().scheduling_gates == (names_berth ? std::vector<Name>() : std::vector{api::topology_gate}));
}

TEST_CASE("victims free one whole rack") {
  const bool borrowed = GENERATE(false, true);
  const std::vector<Quota> quotas{{.nominal = 16, .flavor = "racked"}};
  Racks world({.cohort = "lab",
               .quotas = quotas,
               .preemption = {.within_queue = Victims::LowerPriority, .reclaim = Victims::Any}});
  world.put(Queue{.name = "guest", .cohort = "lab", .quotas = quotas});
  for (const char* node : {"a1", "b1", "a2", "b2"}) {
    Job job = gang(node, 1, 0, node);
    if (borrowed) job.queue = "guest";
    world.run(job);
  }
  world.run(with(gang("mine", 2, 1), one_rack));
  CHECK(world.running() == Names{"a1", "a2", "mine"});
}

TEST_CASE("a ResourceQuota counts the pods that are promised and do not exist yet") {
  Racks world;
  world.put_resource_quota(3);
  world.submit(gang("first", 2));
  world.submit(gang("second", 2));
  world.settle();
  CHECK(world.running() == Names{"first"});
  CHECK_THAT(world.cause("second"), Contains("ResourceQuota ceiling") && Contains("(2 needed, 1 free)"));

  SECTION("it is raised") { world.put_resource_quota(4); }
  SECTION("pods end") { world.finish("first"); }
  world.settle();
  CHECK_FALSE(world.nodes_of("second").empty());
}

TEST_CASE("victims may free a ResourceQuota, and nobody goes if they would not") {
  Racks world({.quotas = {{.nominal = 99}}, .preemption = lower});
  world.put_resource_quota(2);
  world.run(gang("a", 1));
  world.run(gang("b", 1));
  world.put_resource_quota(2, 2);
  world.run(gang("large", 3, 1));
  CHECK(world.preempted().empty());

  // The status still counts the victim's pod.
  world.run(gang("urgent", 1, 1));
  CHECK(world.running() == Names{"a"});
  world.put_resource_quota(2, 1);
  world.settle();
  CHECK(world.running() == Names{"a", "urgent"});
}

TEST_CASE("unqueued pods of lower priority give way before Workloads do, whatever the queue's policy") {
  Racks world({.quotas = {{.nominal = 99}}, .preemption = GENERATE(values<api::PreemptionPolicy>({{}, lower}))});
  world.run(gang("low", 1, 0, "a1"));
  world.put_pod("equal", 8, 0, "a2");
  world.put_pod("spare", 8, -1, "b1");
  world.run(gang("job", 2, 1));
  CHECK(world.displaced == Names{"spare"});
  CHECK_THAT(world.cause("job"), Contains("preemption of 1 pod(s)"));

  world.run(gang("rival", 1));
  world.remove_pod("spare");
  world.settle();
  CHECK(world.running() == Names{"job", "low"});
  CHECK(world.displaced.size() == 1);
}

TEST_CASE("no pod is displaced for a Workload that still could not start") {
  const bool has_quota = GENERATE(false, true);
  Racks world({.quotas = {{.nominal = has_quota ? 99 : 8}}});
  for (const char* node : {"a1", "a2", "b1"}) world.put_pod(node, 8, has_quota ? 0 : -1, node);
  world.put_pod("spare", 8, -1, "b2");
  world.run(gang("job", 2));
  CHECK((world.running().empty() && world.displaced.empty()));
}

TEST_CASE("an unqueued pod evicts a Workload whole, as its last resort") {
  Racks world({.quotas = {{.nominal = 99}}, .min_runtime = std::chrono::seconds{100}});
  world.run(gang("large", 3));

  SECTION("not while a lesser pod would do") {
    world.put_pod("lesser", 8, 5);
    world.wait(100);
    world.put_pod("urgent", 8, 10);
    world.settle();
    CHECK((world.displaced == Names{"lesser"} && world.preempted().empty()));
  }
  SECTION("the smallest, once it has had its minimum run time") {
    world.run(gang("small", 1));
    world.wait(100);
    const Names taken = world.nodes_of("small");
    world.put_pod("equal", 8, 0);
    world.put_pod("urgent", 8, 10);
    world.settle();
    CHECK(world.preempted() == Names{"small:ByUnqueuedPod"});
    CHECK(world.bound == std::map<Name, Name>{{"urgent", taken.front()}});
  }
  SECTION("one for two pods, and not before then") {
    world.put_pod("critical", 8, 99);
    world.put_pod("one", 8, 10);
    world.put_pod("two", 8, 10);
    world.wait(99);
    CHECK(world.preempted().empty());
    world.wait(1);
    CHECK((world.bound.size() == 3 && world.displaced.empty()));
  }
}

TEST_CASE("an unqueued pod waits quietly for an equal that is stopping, but not for ever") {
  Racks world;
  world.put_pod("small", 1, 99, "b1");
  world.put_pod("other", 1, 99, "b1");
  world.put_pod("old", 8, 10, "b2");
  world.run(gang("job", 2));
  world.begin_to_stop("old");
  world.put_pod("new", 8, 10);
  world.settle();
  world.remove_pod("small");
  REQUIRE_NOTHROW(world.wait(60));
  CHECK(world.preempted().empty());
  world.wait(2);
  CHECK(world.preempted() == Names{"job:ByUnqueuedPod"});
}

TEST_CASE("after a restart, what its victims free is still kept for a preemptor") {
  Racks world({.quotas = {{.nominal = 99}}, .preemption = lower});
  world.run(gang("keeper", 2, 9));
  for (const char* job : {"quick", "slow"}) world.run(gang(job, 1));
  world.submit(gang("urgent", 2, 5));
  world.wait(0, false);
  for (const char* job : {"quick", "slow"}) {
    world.begin_to_stop(job);
    world.edit(job, [&](api::Workload& workload) {
      workload.status.admission.reset();
      workload.status.conditions.set(api::condition::quota_reserved, false, "Pending", "", {.now = world.now});
    });
  }
  const auto fresh = world.restarted();
  fresh->decide();
  fresh->remove_pod("quick");
  fresh->decide();
  CHECK(fresh->running() == Names{"keeper"});
}

TEST_CASE("a pod set may be drawn to one that comes after it") {
  Racks world;
  world.submit(gang("job", 1));
  world.edit("job", [](api::Workload& workload) {
    api::PodTemplate launcher = *workload.pod_sets.front().pod_template;
    const api::LabelSelector workers{
        {{.key = api::label::pod_set, .op = api::Requirement::Operator::In, .values = {"main"}}}};
    launcher.pod.rare =
        std::make_shared<const api::PodRules>(api::PodRules{.affinity = {{.topology_key = rack, .selector = workers}}});
    workload.pod_sets.insert(workload.pod_sets.begin(),
                             {.name = "launcher", .pod_template = std::make_shared<const api::PodTemplate>(launcher)});
  });
  world.decide();
  const Names nodes = world.nodes_of("job");
  REQUIRE(nodes.size() == 2);
  CHECK(nodes[0][0] == nodes[1][0]);
}

TEST_CASE("a victim that does not stop is given up for another") {
  Racks world({.quotas = {{.nominal = GENERATE(32, 99)}}, .preemption = lower});
  world.run(gang("stuck", 1, 0));
  world.run(gang("other", 1, 1));
  world.run(gang("keeper", 2, 9));
  world.submit(gang("urgent", 1, 5));
  world.wait(0, false);
  world.wait(60, false);
  CHECK(world.preempted() == Names{"stuck:InClusterQueue"});
  CHECK(world.warnings.empty());

  world.wait(2, false);
  world.wait(1, false);
  CHECK(world.preempted() == Names{"other:InClusterQueue", "stuck:InClusterQueue"});
  const auto& warnings = world.warnings;
  REQUIRE(warnings.size() == 1);
  CHECK(warnings.front().workload == key_of("urgent"));
  CHECK_THAT(warnings.front().message, Contains("team/stuck-0"));
}

TEST_CASE("a Workload that could never fit says so, and blocks nobody") {
  Racks world({.quotas = {{.nominal = std::numeric_limits<api::Amount>::max() / 2}}});
  world.run(gang("countless", std::numeric_limits<std::int32_t>::max()));
  world.run({.name = "huge", .queue = "team", .gpus = 9, .node = ""});
  world.wait(3600);
  world.run(gang("modest", 4));
  CHECK(world.running() == Names{"modest"});
  CHECK_THAT(world.cause("countless"), Contains("even on empty nodes, which would hold 4"));
  CHECK_THAT(world.cause("huge"), Contains("No node could hold it"));
}

TEST_CASE("a change on one node wakes only those that it can help") {
  Racks world;
  for (const char* node : {"a1", "a2", "b1", "b2"}) {
    for (const char* half : {"-x", "-y"}) world.put_pod(std::string(node) + half, 4, 0, node);
  }
  for (int i = 0; i < 20; ++i) {
    Job pair = gang("pair" + std::to_string(i), 2);
    // So that each is a group of its own.
    pair.seconds = 1000 + i;
    world.run(pair);
  }

  const auto tried_after_freeing = [&](const char* pod) {
    world.remove_pod(pod);
    return world.decide();
  };
  CHECK(tried_after_freeing("a1-x") == 0);
  CHECK(tried_after_freeing("a1-y") == 0);
  CHECK(tried_after_freeing("b1-x") == 0);
  // The second is the next scout of their list.
  CHECK(tried_after_freeing("b1-y") == 2);
  CHECK(world.running() == Names{"pair0"});
}

}  // namespace
}  // namespace berth::test::planned_pods_test
