#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "test/unit/lifecycle/pod_group_fixture.h"

namespace berth::test::group_draft_test {
namespace {

using Catch::Contains;
using lifecycle::GroupKind;

std::string pod_template(int cpus, const std::string& annotations = "") {
  return fmt::format(
      "{{'metadata':{{'annotations':{{{}}}}},'spec':{{'containers':[{{'resources':{{'requests':"
      "{{'cpu':'{}'}}}}}}]}}}}",
      annotations, cpus);
}

// Such as `leader:1x500m`, with the label that ranks its pods after an `@`.
std::string pod_sets(PodGroupFixture& world) {
  world.settle();
  std::string words;
  for (const Json each : parse(world.workload_json)["spec"]["podSets"].items()) {
    const std::string_view index = each["topologyRequest"]["podIndexLabel"].text();
    words +=
        fmt::format("{}{}:{}x{}@{}", words.empty() ? "" : " ", each["name"].text(), each["count"].int32(),
                    api::Pod::from_template(each["template"]).requests.get("cpu"), index.substr(index.find('/') + 1));
  }
  return words;
}

const api::PodTemplate& first_template(PodGroupFixture& world) {
  world.settle();
  return *world.workload.value().pod_sets.front().pod_template;
}

std::string claim(const std::string& name) {
  return fmt::format("{{'name':'{0}','persistentVolumeClaim':{{'claimName':'{0}'}}}}", name);
}

TEST_CASE("a role's name is the one that Kueue gives") {
  const std::string defaults = R"('priority':0, 'tolerations':[
      {'key':'node.kubernetes.io/not-ready','operator':'Exists','effect':'NoExecute','tolerationSeconds':300},
      {'key':'node.kubernetes.io/unreachable','operator':'Exists','effect':'NoExecute','tolerationSeconds':300}])";
  CHECK(api::role_hash(parse("{'containers':[{'name':'c','resources':{}}]," + defaults + "}")) == "bf90803c");
  CHECK(api::role_hash(parse("{'containers':[{'resources':{'requests':{'cpu':'1'}}}]," + defaults + "}")) ==
        "4b0469f7");
}

TEST_CASE("a lone pod is one pod set, without its gate") {
  PodGroupFixture world(GroupKind::Lone);
  world.add(
      {.name = "a", .cpus = 2, .annotations = "'kueue.x-k8s.io/podset-preferred-topology':'rack','note':'long',"});
  CHECK(pod_sets(world) == "main:1x2000@pod-group-pod-index");
  CHECK(first_template(world).info.scheduling_gates.empty());
  CHECK(first_template(world).info.annotations.size() == 1);
  CHECK_THAT(world.workload_json, Contains(json("'preferred':'rack'")));
}

TEST_CASE("pods that differ only in their token volume's name keep it, and share a template") {
  const auto add = [](PodGroupFixture& world, const std::string& volume) {
    world.add({.name = "a", .spec = "'volumes':[{'name':'" + volume + "','projected':{}}],"});
    return &first_template(world);
  };
  PodGroupFixture one(GroupKind::Lone);
  PodGroupFixture alike(GroupKind::Lone);
  PodGroupFixture other(GroupKind::Lone);
  const api::PodTemplate* first = add(one, "kube-api-access-x7k2p");
  CHECK(add(alike, "kube-api-access-b9m4q") == first);
  CHECK(add(other, "kube-api-access-of-my-own") != first);
  CHECK_THAT(alike.workload_json, Contains("kube-api-access-b9m4q"));
}

TEST_CASE("a group has a pod set for each shape, with only the labels and claims that its pods share") {
  PodGroupFixture world(GroupKind::Plain, 3);
  for (const std::string name : {"a", "b"}) {
    world.add({name, 2, "'kueue.x-k8s.io/role-hash':'learner',", "'app':'ring','own':'" + name + "',",
               "'volumes':[" + claim("common") + "," + claim(name) + "],"});
  }
  world.add({"c", 1, "'kueue.x-k8s.io/role-hash':'server',"});
  CHECK(pod_sets(world) == "learner:2x2000@pod-group-pod-index server:1x1000@pod-group-pod-index");
  const api::Pod& planned = first_template(world).pod;
  CHECK((planned.meta.labels.contains("app") && !planned.meta.labels.contains("own")));
  REQUIRE(planned.rules().claims.size() == 1);
  CHECK(planned.rules().claims.front().name == "common");
  CHECK(world.workload.value().group->owners.size() == 3);
}

TEST_CASE("a Deployment's pod is a lone pod that knows its Deployment") {
  const auto pod = api::GatedPod::decode(parse(R"({'metadata':{'labels':{'pod-template-hash':'5d9c'},
      'annotations':{'kueue.x-k8s.io/pod-suspending-parent':'deployment'},
      'ownerReferences':[{'kind':'ReplicaSet','name':'web-v2-5d9c','controller':true}]}})"));
  CHECK(pod.parent_name == "web-v2");
  CHECK_FALSE(pod.is_of_a_set());
}

TEST_CASE("a StatefulSet is one pod set, whose claim templates are planned") {
  PodGroupFixture world(GroupKind::Set);
  world.put_parent(
      api::parent_type::stateful_set,
      "{'metadata':{'name':'db','namespace':'ml'},'spec':{'replicas':3,'ordinals':{'start':5},'template':" +
          pod_template(2) + R"(,'volumeClaimTemplates':[{'metadata':{'name':'data'},
                       'spec':{'storageClassName':'local','resources':{'requests':{'storage':'1Ki'}}}}]}})");
  CHECK(pod_sets(world) == "main:3x2000@pod-index");
  const api::ClaimedVolume& volume = first_template(world).pod.rules().claims.at(0);
  CHECK(volume.first_claim == "data-db-5");
  CHECK(volume.ephemeral.value().bytes == 1024);
}

TEST_CASE("each group of a LeaderWorkerSet has its leader and its workers") {
  struct Row {
    std::string group;
    const char* pod_sets;
  };
  const std::string workers = "'workerTemplate':" + pod_template(4);
  const Row row = GENERATE_COPY(values<Row>({
      {"'size':3,'leaderTemplate':" + pod_template(1) + "," + workers, "leader:1x1000@ worker:2x4000@worker-index"},
      {"'size':3," + workers, "main:3x4000@worker-index"},
      {workers, "main:1x4000@worker-index"},
  }));
  PodGroupFixture world(GroupKind::Set);
  world.put_parent(
      api::parent_type::leader_worker_set,
      "{'metadata':{'name':'llm','namespace':'ml'},'spec':{'replicas':2,'leaderWorkerTemplate':{" + row.group + "}}}");
  CHECK(pod_sets(world) == row.pod_sets);
  CHECK(world.parent.value().groups == 2);
  CHECK(world.parent.value().workload_name(1).str().starts_with("leaderworkerset-llm-1-"));
  CHECK(world.workload_json.contains("pod-index-offset") == row.group.contains("leaderTemplate"));
}

TEST_CASE("a LeaderWorkerSet's waiting Workload follows what its operator gives to the pods") {
  const std::string prefix = "leaderworkerset.sigs.k8s.io/";
  const std::string pod = "{'spec':{'schedulerName':'berth','containers':[{}]}}";
  PodGroupFixture world(GroupKind::Set);
  const auto leader_with = [&](const std::string& annotations) {
    world.put_parent(
        api::parent_type::leader_worker_set,
        "{'metadata':{'name':'llm','namespace':'ml','annotations':{" + annotations +
            "}},'spec':{'leaderWorkerTemplate':{'size':4,'subGroupPolicy':{'subGroupSize':2},'leaderTemplate':" + pod +
            ",'workerTemplate':" + pod + "}}}");
    world.settle();
    return first_template(world).info;
  };
  CHECK(leader_with("").labels ==
        api::Labels{{prefix + "name", "llm"}, {prefix + "group-index", "0"}, {prefix + "worker-index", "0"}});
  CHECK(leader_with("'" + prefix + "exclusive-topology':'rack'").annotations ==
        api::Labels{{prefix + "exclusive-topology", "rack"}});
  CHECK(leader_with("'" + prefix + "subgroup-exclusive-topology':'host'").annotations ==
        api::Labels{{prefix + "subgroup-exclusive-topology", "host"},
                    {prefix + "subgroup-size", "2"},
                    {prefix + "subgroup-policy-type", "LeaderWorker"}});
  CHECK(leader_with("").annotations.empty());
}

TEST_CASE("a malformed LeaderWorkerSet names the field, and has no groups") {
  const std::string workers = "'workerTemplate':" + pod_template(4);
  const auto [spec, field] = GENERATE_COPY(table<std::string, std::string>({
      {"'leaderWorkerTemplate':{}", "spec.leaderWorkerTemplate.workerTemplate.spec.containers"},
      {"'leaderWorkerTemplate':{'size':0," + workers + "}", "spec.leaderWorkerTemplate.size"},
      {"'leaderWorkerTemplate':{'size':'two'," + workers + "}", "size"},
      {"'replicas':-1,'leaderWorkerTemplate':{" + workers + "}", "spec.replicas"},
      {"'replicas':2000000000,'leaderWorkerTemplate':{" + workers + "}", "spec.replicas"},
  }));
  const auto parent = api::PodParent::decode(api::parent_type::leader_worker_set, parse("{'spec':{" + spec + "}}"));
  CHECK_THAT(parent.problem.string(), Contains(field));
  CHECK(parent.groups == 0);
}

}  // namespace
}  // namespace berth::test::group_draft_test
