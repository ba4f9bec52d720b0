#include "inspect/cluster_check.h"

#include <catch2/catch.hpp>

#include "api/kinds/built_in.h"
#include "inspect/render.h"
#include "test/unit/inspect/inspect_fixture.h"

namespace berth::inspect::cluster_check_test {
namespace {

using Catch::Contains;
using test::InspectFixture;

const std::string queued = R"(, "labels": {"kueue.x-k8s.io/queue-name": "team"})";

// Runs Kueue, and has nothing that Berth would treat otherwise.
struct KueueCluster : InspectFixture {
  KueueCluster() {
    scheduler_name = "";
    define_workloads(R"([{"name": "v1beta2"}])", R"(["v1beta2"])");
    configure("");
    node("n1", 8);
    queue("team", 16);
    submit({.name = "fits", .gpus = 8});
  }

  void define_workloads(const std::string& versions, const std::string& stored) {
    add({"apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions"},
        {{}, "workloads.kueue.x-k8s.io"},
        R"(, "spec": {"versions": )" + versions + R"(}, "status": {"storedVersions": )" + stored + "}");
  }
  void configure(const std::string& more) {
    add(api::config_maps, {"kueue-system", "kueue-manager-config"},
        R"(, "data": {"controller_manager_config.yaml": "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration)" +
            more + R"(}"})");
  }

  // All but the one that every cluster gets, about its ConfigMap.
  std::vector<Finding> findings() {
    std::vector<Finding> all = check_cluster(reader(), "", now).findings;
    CHECK(std::erase_if(all, [](const Finding& each) { return each.difference.contains("berth-config"); }) <= 1);
    return all;
  }
};

TEST_CASE("a cluster that Berth would run as it is has nothing to settle") {
  KueueCluster cluster;
  CHECK(cluster.findings().empty());
  CHECK_THAT(as_text(check_cluster(cluster.reader(), "", cluster.now), {}), Contains("0 to settle before switching"));
  CHECK_THROWS_WITH(check_cluster(InspectFixture().reader(), "", cluster.now), Contains("does not run Kueue"));
}

TEST_CASE("each difference names its objects, and what to do") {
  using enum Finding::Severity;
  struct Row {
    void (*change)(KueueCluster&);
    Finding::Severity severity;
    const char* object;
    const char* remedy;
  };
  const Row row = GENERATE(values<Row>({
      {[](KueueCluster& c) { c.define_workloads(R"([{"name": "v1beta1"}])", "[]"); }, Breaks,
       "CustomResourceDefinition workloads.kueue.x-k8s.io", "Upgrade Kueue"},
      {[](KueueCluster& c) { c.define_workloads(R"([{"name": "v1beta2"}])", R"(["v1beta1"])"); }, Breaks,
       "CustomResourceDefinition workloads.kueue.x-k8s.io", "store-as-v1beta2.sh"},
      {[](KueueCluster& c) { c.configure(", multiKueue: {origin: a}"); }, Changes,
       "ConfigMap kueue-system/kueue-manager-config", "Leave it out"},
      {[](KueueCluster& c) { c.configure(", typo: 1"); }, Breaks, "ConfigMap kueue-system/kueue-manager-config",
       "--config"},
      {[](KueueCluster& c) {
         c.add(api::AdmissionCheck::kind, {{}, "remote"},
               R"(, "spec": {"controllerName": "kueue.x-k8s.io/multikueue"})");
       },
       Breaks, "AdmissionCheck remote", "Take the check out"},
      {[](KueueCluster& c) {
         c.add(api::Cohort::kind, {{}, "lab"}, "",
               R"(, "managedFields": [{"manager": "flux", "apiVersion": "kueue.x-k8s.io/v1beta1"}])");
       },
       Breaks, "Cohort lab", "Move that client"},
      {[](KueueCluster& c) {
         c.add(api::ResourceFlavor::kind, {{}, "spot"}, R"(, "spec": {"nodeLabels": {"a": "b"}})");
       },
       Breaks, "ResourceFlavor spot", "autoscaled=true"},
      {[](KueueCluster& c) { c.add(api::NodePool::kind, {{}, "burst"}, ""); }, Changes, "ResourceFlavor default",
       "autoscaled=false"},
      {[](KueueCluster& c) { c.add(api::batch_job().kind(), {"default", "odd"}, "", queued); }, Breaks,
       "Job default/odd", "Change it"},
      {[](KueueCluster& c) { c.submit({.name = "huge", .gpus = 16}); }, Changes, "Workload default/job-huge",
       "ask for less"},
      {[](KueueCluster& c) {
         c.add(api::Workload::kind, {"default", "statefulset-db-12345"}, R"(, "spec": {})",
               R"(, "annotations": {"kueue.x-k8s.io/is-group-workload": "true"})");
       },
       Breaks, "Workload default/statefulset-db-12345", "requeue-old-workloads.sh"},
  }));
  CAPTURE(row.object, row.remedy);
  KueueCluster cluster;
  row.change(cluster);
  const std::vector<Finding> found = cluster.findings();
  REQUIRE(found.size() == 1);
  CHECK(found.front().severity == row.severity);
  CHECK(found.front().objects == std::vector<std::string>{row.object});
  CHECK_THAT(found.front().remedy, Contains(row.remedy));
}

}  // namespace
}  // namespace berth::inspect::cluster_check_test
