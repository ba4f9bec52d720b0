// What stands between a gang and nodes that would otherwise do: lesser pods, volumes and a namespace's quota.

#include <catch2/catch.hpp>

#include "scheduler/gangs/resource_quota.h"
#include "scheduler/preemption/workload_preempts_pods.h"
#include "test/support/gang_fixture.h"

namespace berth::test::workload_preempts_pods_test {
namespace {

using Catch::Contains;

const PodSketch urgent{.priority = 10, .requests = cpu(4), .labels = app("gang")};

PodSketch filler(const std::string& name, const std::string& node, int priority, int cpus = 4) {
  return {.name = name, .node = node, .priority = priority, .requests = cpu(cpus), .labels = app(name)};
}

std::string victims_for(GangFixture& world, const Sets& sets) {
  const auto displacement = scheduler::plan_preempting_pods(world.handle(), sets);
  if (!displacement) return "no plan";
  std::vector<std::string> names;
  for (const auto& [pod, node] : displacement->victims) names.push_back(pod->meta.key.name.string());
  std::ranges::sort(names);
  return joined(names);
}

TEST_CASE("a gang displaces the fewest and least of the unqueued pods, or none") {
  struct Row {
    const char* name;
    std::vector<PodSketch> pods;
    const char* want;
    PodSketch pod = urgent;
  };
  const Row row = GENERATE(values<Row>({
      {"what is free comes first", {filler("a", "n1", 1), filler("b", "n2", 2)}, "a"},
      {"then the lowest", {filler("a", "n1", 3), filler("b", "n2", 2), filler("c", "n3", 1)}, "b c"},
      {"not for half of it", {filler("a", "n1", 1), filler("b", "n2", 10), filler("c", "n3", 10)}, "no plan"},
      {"no Workload's pod", {member("a", filler("", "n1", 1), "other"), filler("b", "n2", 10)}, "no plan"},
      {"one that fits beside it stays",
       {filler("a", "n1", 1, 1), filler("b", "n1", 1, 3), filler("c", "n2", 10)},
       "b",
       {.priority = 10, .requests = cpu(3)}},
      {"not if it may never preempt",
       {filler("a", "n1", 1), filler("b", "n2", 1)},
       "no plan",
       {.priority = 10, .requests = cpu(4), .spec = "'preemptionPolicy':'Never'"}},
      {"one that repels it from another node",
       {{.name = "a", .node = "n1", .requests = cpu(4), .spec = apart(pods_of("gang", zone))}},
       "a"},
  }));
  CAPTURE(row.name);
  GangFixture world({{"n1", in_zone("z")}, {"n2", in_zone("z")}, {"n3", in_zone("z")}}, row.pods);
  CHECK(victims_for(world, {set_of(2, row.pod)}) == row.want);
}

TEST_CASE("a disruption budget outranks priority, and a pod that cannot be deleted is left") {
  GangFixture world({{"n1"}, {"n2"}}, {filler("a", "n1", 1), filler("b", "n2", 2)});
  SECTION("budget") {
    world.put_json<api::PodDisruptionBudget>("'name':'b','namespace':'default'",
                                             "'spec':{'selector':{'matchLabels':{" + app("a") + "}}}");
  }
  SECTION("immovable") { world.nodes.note_eviction_refused({"default", "a"}); }
  CHECK(victims_for(world, {set_of(1, urgent)}) == "b");
}

TEST_CASE("a gang that loses a node displaces a placeholder, once") {
  GangFixture world({{"n1"}, {"n2"}, {"n3"}}, {filler("spare", "n3", -1)});
  world.admit({set_of(2, whole)});
  world.nodes.remove_node("n1");
  CHECK(world.settle().evictions.at(0).victim->meta.key.name == "spare");
  world.add_node({"n4"});
  world.add_pod(filler("other", "n4", -1));
  CHECK(world.settle().evictions.empty());
  world.remove_pod("spare");
  world.settle();
  CHECK_FALSE(world.nodes.gangs().find({"default", "gang"})->lacks_room());
}

TEST_CASE("room that frees in pieces is kept for the gang that lacks it") {
  GangFixture world({{"n1"}, {"n2"}}, {filler("a", "n2", -1, 2), filler("b", "n2", -1, 2)});
  world.admit({set_of(1, whole)});
  world.nodes.remove_node("n1");
  CHECK(world.settle().evictions.size() == 2);
  world.remove_pod("a");
  CHECK(world.place(filler("again", "", -1, 2)).empty());

  SECTION("until it has it all") {
    world.remove_pod("b");
    CHECK(world.place(member("own", whole)) == "n2");
  }
  SECTION("or is gone") {
    world.close();
    CHECK(world.settle().bindings.size() == 1);
  }
}

struct Disks : GangFixture {
  Disks() : GangFixture({{"n1"}, {"n2"}}) {
    put_json<api::StorageClass>(
        "'name':'local'", "'provisioner':'kubernetes.io/no-provisioner','volumeBindingMode':'WaitForFirstConsumer'");
  }

  void add_disk(const std::string& name, const std::string& node) {
    put_json<api::PersistentVolume>(
        "'name':'" + name + "'",
        "'status':{'phase':'Available'},'spec':{'storageClassName':'local','capacity':{'storage':'1Gi'},"
        "'nodeAffinity':{'required':{'nodeSelectorTerms':[{'matchExpressions':[{'key':'" +
            host + "','operator':'In','values':['" + node + "']}]}]}}}");
  }
};

TEST_CASE("each planned pod needs a volume of its own for an ephemeral claim") {
  Disks world;
  const PodSketch scratch{
      .requests = cpu(1),
      .spec = "'volumes':[{'name':'v','ephemeral':{'volumeClaimTemplate':{'spec':{'storageClassName':'local'}}}}]"};
  world.add_disk("a", "n1");
  world.add_disk("b", "n1");
  world.add_disk("c", "n2");
  CHECK(world.planned({set_of(3, scratch)}) == "n1 n1 n2");
  CHECK_THAT(world.plan({set_of(4, scratch)}).error().cause.message(), Contains("no persistent volume left"));
}

TEST_CASE("pods that share an unbound claim are planned within reach of one volume") {
  Disks world;
  world.add_disk("a", "n1");
  world.add_disk("b", "n2");
  world.put_json<api::PersistentVolumeClaim>("'name':'data','namespace':'default'",
                                             "'spec':{'storageClassName':'local'}");
  world.add_pod(filler("x", "n1", 0, 2));
  const PodSketch reader{.requests = cpu(2), .spec = mounting("data")};
  CHECK(world.planned({set_of(2, reader)}) == "n2 n2");
  CHECK(world.planned({set_of(3, reader)}).empty());
}

TEST_CASE("a ResourceQuota must have room for all the pods") {
  struct Row {
    const char* name;
    std::string quota;
    const char* want;
  };
  const Row row = GENERATE(values<Row>({
      {"room for all", "'spec':{'hard':{'pods':'3','cpu':'3','services':'0'}}", ""},
      {"what exists counts before the status says so", "'spec':{'hard':{'pods':'2'}}", "pods (2 needed, 1 free)"},
      {"the status knows more", "'spec':{'hard':{'count/pods':'3'}},'status':{'used':{'count/pods':'2'}}",
       "count/pods"},
      {"a raise that is not enforced yet",
       "'spec':{'hard':{'requests.cpu':'9'}},'status':{'hard':{'requests.cpu':'2500m'}}",
       "requests.cpu (2 needed, 1500m free)"},
      {"a limit that the pods lack", "'spec':{'hard':{'limits.memory':'1Ti'}}", "must specify limits.memory"},
      {"a scope that leaves the pods out", "'spec':{'hard':{'pods':'0'},'scopes':['BestEffort']}", ""},
      {"a scope that takes them in", "'spec':{'hard':{'pods':'2'},'scopes':['NotTerminating']}", "2 needed, 1 free"},
  }));
  CAPTURE(row.name);
  GangFixture world;
  world.put_json<api::ResourceQuota>("'name':'ceiling','namespace':'default'", row.quota);
  world.nodes.count_pod(nullptr, make_pod({.requests = cpu(1)}).get());
  const Sets sets{set_of(2, {.requests = cpu(1)})};
  const api::Workload gang{.meta = {.key = {"default", "gang"}}};
  const auto refusal = scheduler::resource_quota_refusal(world.nodes, gang, sets).transform(&cache::Cause::message);
  CHECK(refusal.has_value() == (*row.want != 0));
  CHECK_THAT(refusal.value_or(""), Contains(row.want));
}

}  // namespace
}  // namespace berth::test::workload_preempts_pods_test
