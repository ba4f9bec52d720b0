#include <catch2/catch.hpp>
#include <functional>

#include "scheduler/pods/pod_scheduler.h"
#include "test/support/pod_fixture.h"

namespace berth::test::pod_scheduler_test {
namespace {

using scheduler::Decisions;

TEST_CASE("a waiting pod is told why, in kube-scheduler's words") {
  struct Row {
    const char* name;
    PodSketch pod;
    std::string message;
  };
  const std::string short_of_cpu =
      "0/4 nodes are available: 1 node(s) were unschedulable, 3 Insufficient cpu. It needs ";
  const Row row = GENERATE_COPY(values<Row>({
      {"too large",
       {.requests = cpu(5)},
       short_of_cpu + "5 cpu, and the nodes that are short of it have at most 2 free. preemption: 0/4 nodes are "
                      "available: 4 Preemption is not helpful for scheduling."},
      {"no victims",
       {.requests = cpu(3)},
       short_of_cpu +
           "3 cpu, and the nodes that are short of it have at most 2 free. preemption: 0/4 nodes are available: 1 "
           "Preemption is not helpful for scheduling, 3 No preemption victims found for incoming pod."},
      {"too polite",
       {.priority = 1, .requests = cpu(3), .spec = "'preemptionPolicy':'Never'"},
       short_of_cpu + "3 cpu, and the nodes that are short of it have at most 2 free. preemption: not eligible due to "
                      "preemptionPolicy=Never."},
      {"no claim", {.spec = mounting("data")}, "0/4 nodes are available: persistentvolumeclaim \"data\" not found."},
  }));
  CAPTURE(row.name);
  PodFixture world({{"a"}, {"b"}, {"c"}, {.name = "d", .spec = "'unschedulable':true"}},
                   {{.name = "1", .node = "a", .requests = cpu(2)},
                    {.name = "2", .node = "b", .requests = cpu(3)},
                    {.name = "3", .node = "c", .requests = cpu(4)},
                    row.pod});
  const Decisions decisions = world.settle();
  REQUIRE(decisions.pending_pods.size() == 1);
  CHECK(decisions.pending_pods[0].reason == "Unschedulable");
  CHECK(decisions.pending_pods[0].why->message() == row.message);
}

TEST_CASE("a waiting pod is tried again on just the changes that can help it") {
  const PodSketch resident{
      .name = "resident", .node = "n", .requests = cpu(2), .labels = app("db"), .spec = apart(pods_of("loud", host))};
  const auto changed = [&](auto PodSketch::* field, const std::string& value) {
    PodSketch pod = resident;
    pod.*field = value;
    return [pod](PodFixture& world) { world.add_pod(pod); };
  };
  const std::vector<std::pair<std::string, std::function<void(PodFixture&)>>> changes{
      {"heartbeat", [](PodFixture& world) { world.add_node({"n"}); }},
      {"status", changed(&PodSketch::status, "'phase':'Running'")},
      {"node", [](PodFixture& world) { world.add_node({"n", "'new':''"}); }},
      {"arrival", [](PodFixture& world) { world.add_pod({.name = "other", .node = "n"}); }},
      {"departure", [](PodFixture& world) { world.remove_pod("resident"); }},
      {"resize", changed(&PodSketch::requests, cpu(1))},
      {"labels", changed(&PodSketch::labels, app("web"))},
      {"storage",
       [](PodFixture& world) { world.put_json<api::StorageClass>("'name':'new'", "'provisioner':'disks'"); }},
  };
  const std::vector<std::pair<PodSketch, std::string>> waiters{
      {{.spec = "'nodeSelector':{'disk':'ssd'}"}, "node"},
      {{.requests = cpu(3)}, "node departure resize"},
      {{.labels = app("loud")}, "node departure resize labels"},
      {{.spec = near(pods_of("web", host))}, "node arrival departure resize labels"},
      {{.spec = mounting("data")}, "storage"},
      {{.spec = "'resourceClaims':[{}]"}, ""},
  };
  for (const auto& [waiter, want] : waiters) {
    std::vector<std::string> woken_by;
    for (const auto& [name, change] : changes) {
      PodFixture world({{"n"}}, {resident, waiter});
      world.settle();
      change(world);
      if (world.settle().has_writes()) woken_by.push_back(name);
    }
    CHECK(joined(woken_by) == want);
  }
}

TEST_CASE("a pod whose affinity names a node gets that one or none") {
  const auto term = [](const std::string& op, const std::string& node) {
    return "{'matchFields':[{'key':'metadata.name','operator':'" + op + "','values':['" + node + "']}]}";
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {term("In", "half"), "half"},
      {term("In", "full"), ""},
      {term("In", "gone"), ""},
      {term("NotIn", "empty"), "half"},
      {term("In", "full") + "," + term("In", "half"), "half"},
  };
  for (const auto& [terms, want] : cases) {
    CAPTURE(terms);
    PodFixture world({{"empty"}, {"half"}, {"full"}}, {{.name = "1", .node = "half", .requests = cpu(2)},
                                                       {.name = "2", .node = "full", .requests = cpu(4)}});
    const std::string required =
        "'requiredDuringSchedulingIgnoredDuringExecution':{'nodeSelectorTerms':[" + terms + "]}";
    CHECK(world.place({.requests = cpu(1), .spec = "'affinity':{'nodeAffinity':{" + required + "}}"}) == want);
  }
}

TEST_CASE("pods go by priority, then by age, then by arrival") {
  const auto created = [](const std::string& year) { return "'creationTimestamp':'" + year + "-01-01T00:00:00Z'"; };
  PodFixture world({{"n"}}, {{.name = "z", .meta = created("2025")},
                             {.name = "a", .meta = created("2025")},
                             {.name = "old", .meta = created("2020")},
                             {.name = "urgent", .priority = 1, .meta = created("2026")}});
  std::vector<std::string> order;
  for (const auto& binding : world.settle().bindings) order.push_back(binding.pod->meta.key.name.string());
  CHECK(joined(order) == "urgent old z a");
}

TEST_CASE("an assumed pod is charged once, wherever it turns up") {
  PodFixture world({{"a"}});
  const api::PodPtr pod = world.add_pod({.name = "p", .requests = cpu(2)});
  const auto binding = world.settle().bindings.at(0);
  world.add_node({"b"});
  const auto charged_to = [&](const std::string& node) {
    return world.fits({.requests = cpu(3)}) == (node == "a" ? "b" : "a") && world.fits({.requests = cpu(2)}) == "a b";
  };
  CHECK(charged_to("a"));
  CHECK(still_stands(world.nodes, binding));

  SECTION("seen unbound again") {
    world.add_pod({.name = "p", .requests = cpu(2), .labels = app("new")});
    CHECK_FALSE(world.settle().has_writes());
    CHECK(charged_to("a"));
  }
  SECTION("seen bound, after which a failure forgets nothing") {
    const std::string node = GENERATE("a", "b");
    world.add_pod({.name = "p", .node = node, .requests = cpu(2)});
    world.nodes.forget(*pod);
    CHECK(charged_to(node));
  }
  SECTION("forgotten") {
    world.nodes.forget(*pod);
    CHECK(world.fits({.requests = cpu(4)}) == "a b");
  }
  SECTION("its node goes and comes back") {
    world.nodes.remove_node("a");
    CHECK_FALSE(still_stands(world.nodes, binding));
    world.add_node({"a"});
    CHECK(charged_to("a"));
  }
  SECTION("its node is cordoned") {
    world.add_node({.name = "a", .spec = "'unschedulable':true"});
    CHECK_FALSE(still_stands(world.nodes, binding));
  }
  SECTION("another scheduler takes its node's last slot") {
    for (int i = 0; i < 110; ++i) world.add_pod({.name = std::to_string(i), .node = "a"});
    CHECK_FALSE(still_stands(world.nodes, binding));
  }
  SECTION("another scheduler overbooks its node") {
    world.add_pod({.name = "foreign", .node = "a", .requests = cpu(3)});
    CHECK_FALSE(still_stands(world.nodes, binding));
  }
}

}  // namespace
}  // namespace berth::test::pod_scheduler_test
