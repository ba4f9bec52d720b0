#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "test/unit/lifecycle/pod_group_fixture.h"

namespace berth::test::group_plan_test {
namespace {

namespace condition = api::condition;
using namespace std::chrono_literals;
using Catch::Contains;
using lifecycle::GroupKind;
using Phase = api::GatedPod::Phase;

const std::string serving = "'kueue.x-k8s.io/pod-group-serving':'true',";

// The pods `a` and `b`, of one and two CPUs.
void run_pair(PodGroupFixture& world, const std::string& annotations = "") {
  world.add({"a", 1, annotations});
  world.add({"b", 2, annotations});
  world.run();
  REQUIRE(world.pod_states() == "a:running b:running");
}

void run_stateful_set(PodGroupFixture& world) {
  world.put_stateful_set(2);
  world.add({"db-0"});
  world.add({"db-1"});
  world.run();
  REQUIRE(world.pod_states() == "db-0:running db-1:running");
}

TEST_CASE("a lone pod's Workload ends as the pod did, and the pod then loses its finalizer") {
  struct Row {
    void (*happen)(PodGroupFixture&);
    const char* finished;
    const char* pods;
  };
  const Row row = GENERATE(values<Row>({
      {[](PodGroupFixture& world) { world.end("a", Phase::Succeeded); }, "True/Succeeded", "a:succeeded!"},
      {[](PodGroupFixture& world) { world.end("a", Phase::Failed); }, "True/Failed", "a:failed!"},
      {[](PodGroupFixture& world) { world.remove("a"); }, "True/OwnerNotFound", "a:deleted!"},
      {[](PodGroupFixture& world) { world.evict(); }, "True/OwnerNotFound", "a:deleted!"},
      {[](PodGroupFixture& world) { world.pods.at("a").requests["cpu"] = 5000; }, "True/OwnerNotFound", "a:deleted!"},
  }));
  PodGroupFixture world(GroupKind::Lone);
  world.add({"a"});
  world.run();
  REQUIRE(world.pods.at("a").info.node_selector.get("pool") == "spot");
  row.happen(world);
  world.settle(false);
  CHECK(world.condition(condition::finished) == row.finished);
  CHECK(world.pod_states() == row.pods);
  CHECK(world.charged() == 0);
  CHECK(world.condition(condition::requeued) != "True/Preempted");
}

TEST_CASE("a malformed group names the field, and gets no Workload") {
  struct Row {
    GatedPodSketch second;
    const char* field;
  };
  const Row row = GENERATE(values<Row>({
      {{.name = "b", .queue = "other"}, "metadata.labels[kueue.x-k8s.io/queue-name]"},
      {{"b", 1, "'kueue.x-k8s.io/pod-group-total-count':'3',"}, "pod-group-total-count]: pods a and b"},
      {{"b", 1, "'kueue.x-k8s.io/pod-group-total-count':'many',"}, "pod-group-total-count]: in pod b"},
      {{"b", 1, "'kueue.x-k8s.io/role-hash':'Not a name',"}, "role-hash]: in pod b"},
      {{"b", 2, "'kueue.x-k8s.io/role-hash':'worker',"}, "resources.requests"},
      {{"b", 1, "", "'kueue.x-k8s.io/pod-group-pod-index':'2',"}, "pod-group-pod-index]"},
      {{"b", 1, "", "'kueue.x-k8s.io/priority-class':'missing',"}, "WorkloadPriorityClass missing"},
  }));
  PodGroupFixture world(GroupKind::Plain, 2);
  world.add({"a", 1, "'kueue.x-k8s.io/role-hash':'worker',"});
  world.add(row.second);
  world.settle();
  CHECK_FALSE(world.workload);
  CHECK_THAT(world.warning(), Contains(row.field));
  world.remove("a");
  world.remove("b");
  world.settle();
  CHECK(world.pods.empty());
}

TEST_CASE("a group of too many shapes is malformed") {
  PodGroupFixture world(GroupKind::Plain, 19);
  for (int i = 1; i <= 19; ++i) world.add({std::to_string(i), i});
  CHECK_THAT(world.warning(), Contains("at most 18 shapes"));
}

TEST_CASE("an incomplete group says so once its pods have stopped coming") {
  PodGroupFixture world(GroupKind::Plain, 3);
  world.add({"a"});
  CHECK(world.warning().empty());
  world.now = world.plan().due.value();
  CHECK_THAT(world.warning(), Contains("has 1 of the 3 pods"));
}

TEST_CASE("fast admission reserves for all from the first pod") {
  PodGroupFixture world(GroupKind::Plain, 3);
  world.add({"a", 2, "'kueue.x-k8s.io/pod-group-fast-admission':'true',"});
  world.run();
  CHECK(world.charged() == 6);
  world.add({"b", 2});
  world.settle();
  CHECK(world.pod_states() == "a:running b:running");
}

TEST_CASE("a replacement waits for the pod that it replaces to stop, and is not taken for one too many") {
  PodGroupFixture world(GroupKind::Plain, 2);
  run_pair(world);
  world.remove("b");
  world.add({"c", 2});
  world.settle(false);
  CHECK(world.pod_states() == "a:running b:deleted! c:gated");
  world.now = world.plan().due.value();
  world.settle(false);
  CHECK(world.pod_states() == "a:running b:deleted! c:running");
}

TEST_CASE("a pod that fits no vacancy stays gated and harms nobody") {
  PodGroupFixture world(GroupKind::Plain, 2);
  run_pair(world);
  const std::string role = world.pods.at("b").role.string();
  world.end("b", Phase::Failed);
  world.add(GENERATE_REF(GatedPodSketch{"c", 3}, GatedPodSketch{"c", 3, "'kueue.x-k8s.io/role-hash':'" + role + "',"},
                         GatedPodSketch{.name = "c", .cpus = 2, .queue = "other"}));
  world.settle();
  CHECK(world.pod_states() == "a:running b:failed c:gated");
  CHECK_THAT(world.warning(), Contains("Pod c does not fit"));
  CHECK(world.condition(condition::waiting_for_replacement_pods) == "True/PodsFailed");
}

TEST_CASE("a pod that succeeded gives back its quota, and its place is not filled again") {
  PodGroupFixture world(GroupKind::Plain, 2);
  run_pair(world);
  world.end("b", Phase::Succeeded);
  world.settle();
  CHECK(world.charged() == 1);
  if (GENERATE(false, true)) world.pods.erase("b");
  world.add({"c", 2});
  world.settle();
  CHECK_FALSE(world.pods.contains("c"));
  world.end("a", Phase::Succeeded);
  world.settle();
  CHECK(world.condition(condition::finished) == "True/Succeeded");
}

TEST_CASE("a pod says whether it was told to stop before it ended") {
  using Stop = api::GatedPod::Stop;
  const auto at = [](int second) { return fmt::format("'2030-01-01T00:00:{:02}Z'", second); };
  const auto deleted = [&](int second, int grace) {
    return fmt::format(",'deletionTimestamp':{},'deletionGracePeriodSeconds':{}", at(second), grace);
  };
  const auto marked = [&](const char* type, const char* reason, int second) {
    return fmt::format(",{{'type':'{}','status':'True','reason':'{}','lastTransitionTime':{}}}", type, reason,
                       at(second));
  };
  struct Row {
    const char* name;
    std::string metadata;
    std::string conditions;
    Stop want;
  };
  // Each ended at second 20.
  const std::vector<Row> rows{
      {"left alone", "", "", Stop::Untold},
      {"evicted by Berth", deleted(50, 0), marked("TerminationTarget", "Any", 10), Stop::Told},
      {"done before Berth could delete it", "", marked("TerminationTarget", "Any", 10), Stop::Untold},
      {"its node shut down", "", marked("DisruptionTarget", "TerminationByKubelet", 20), Stop::Told},
      {"marked, but spared", "", marked("DisruptionTarget", "PreemptionByScheduler", 10), Stop::Untold},
      {"deleted", deleted(40, 30), "", Stop::Told},
      {"drained", deleted(50, 0), marked("DisruptionTarget", "EvictionByEvictionAPI", 10), Stop::Told},
      {"drained after its end", deleted(22, 0), marked("DisruptionTarget", "EvictionByEvictionAPI", 22), Stop::Untold},
      {"vouched for", deleted(21, 0), marked("EndedByItself", "Succeeded", 21), Stop::Untold},
      {"deleted long after its end", deleted(50, 0), "", Stop::Untold},
      {"deleted as it ended, by its kubelet or anyone", deleted(21, 0), "", Stop::Unclear},
  };
  for (const Row& row : rows) {
    CAPTURE(row.name);
    const std::string pod = fmt::format(
        "{{'metadata':{{'name':'a'{}}},'status':{{'phase':'Succeeded','conditions':[{{'type':'Ready','status':'False',"
        "'lastTransitionTime':{}}}{}]}}}}",
        row.metadata, at(20), row.conditions);
    CHECK(api::GatedPod::decode(parse(pod)).stop == row.want);
  }

  api::GatedPod unclear{.phase = Phase::Succeeded, .stop = Stop::Unclear};
  unclear.recall({.phase = Phase::Running});
  CHECK(unclear.stop == Stop::Unclear);
  unclear.recall({.phase = Phase::Succeeded});
  CHECK(unclear.stop == Stop::RecalledUntold);
}

TEST_CASE("a pod that exits 0 when it is evicted is replaced like any other") {
  PodGroupFixture world(GroupKind::Plain, 2);
  world.stops_as = Phase::Succeeded;
  run_pair(world);
  world.evict();
  world.settle();
  CHECK(world.condition(condition::finished).empty());
  world.add({"c", 1});
  world.add({"d", 2});
  world.run();
  CHECK(world.pod_states() == "c:running d:running");
  CHECK(world.charged() == 3);
}

TEST_CASE("an unclear success counts only if Berth saw it, and is then noted on the pod") {
  using Stop = api::GatedPod::Stop;
  const bool seen = GENERATE(false, true);
  PodGroupFixture world(GroupKind::Plain, 2);
  run_pair(world);
  world.end("a", Phase::Succeeded);
  world.remove("a");
  world.pods.at("a").stop = seen ? Stop::RecalledUntold : Stop::Unclear;
  world.settle();
  CHECK(world.charged() == (seen ? 2 : 3));
  CHECK((seen ? world.pods.at("a").stop == Stop::Untold : !world.pods.contains("a")));
}

TEST_CASE("a failed pod is waited for only if it may be replaced") {
  const bool retriable = GENERATE(true, false);
  PodGroupFixture world(GroupKind::Plain, 2);
  run_pair(world, retriable ? "" : "'kueue.x-k8s.io/retriable-in-group':'false',");
  world.end("a", Phase::Failed);
  world.settle();
  CHECK(world.condition(condition::pods_ready) == (retriable ? "False/WaitForRecovery" : "True/Started"));
}

TEST_CASE("each pod of a set that starts in order has the whole timeout") {
  PodGroupFixture world(GroupKind::Set);
  world.put_stateful_set(3);
  world.add({"db-0"});
  world.run();
  world.now += 25min;
  world.add({"db-1"});
  world.settle(false);
  world.now += 25min;
  world.settle(false);
  CHECK(world.condition(condition::evicted).empty());
  world.now += 6min;
  world.settle(false);
  CHECK(world.condition(condition::evicted) == "True/PodsReadyTimeout");
}

TEST_CASE("a group whose pods may not be started holds no quota until they may") {
  PodGroupFixture world(GroupKind::Plain, 2);
  world.add({"a"});
  world.add({"b"});
  world.settle();
  world.admit();
  world.step_workload();
  world.refusals["b"] = "denied";
  world.run();
  CHECK(world.condition(condition::quota_reserved) == "False/OnHold");
  CHECK(world.pod_states() == "a:gated b:gated");
  world.refusals = {};
  world.run();
  CHECK(world.pod_states() == "a:running b:running");
}

TEST_CASE("a serving group never finishes, and replaces a pod that succeeded") {
  PodGroupFixture world(GroupKind::Plain, 2);
  run_pair(world, serving);
  world.end("a", Phase::Succeeded);
  world.end("b", Phase::Succeeded);
  world.add({"c", 2});
  world.settle();
  CHECK(world.pod_states() == "a:succeeded b:succeeded! c:running");
  CHECK(world.charged() == 3);
}

TEST_CASE("an unretriable group finishes once all its pods have ended") {
  PodGroupFixture world(GroupKind::Plain, 2);
  run_pair(world, "'kueue.x-k8s.io/retriable-in-group':'false',");
  world.end("a", Phase::Failed);
  world.settle();
  CHECK(world.condition(condition::finished).empty());
  world.end("b", Phase::Succeeded);
  world.settle();
  CHECK(world.pod_states() == "a:failed! b:succeeded!");
  CHECK(world.charged() == 0);
}

TEST_CASE("an evicted group keeps its quota while pods run, and its Workload while replacements may come") {
  PodGroupFixture world(GroupKind::Plain, 2);
  run_pair(world);
  const Name uid = world.workload.value().meta.uid;
  world.evict();
  world.settle(false);
  CHECK(world.charged() == 3);
  world.settle();
  CHECK(world.pod_states() == "a:deleted b:deleted");
  CHECK(world.condition(condition::waiting_for_replacement_pods) == "True/Preempted");
  CHECK_FALSE(world.admit());

  SECTION("they come") {
    const int cpus = GENERATE(2, 5);
    world.add({"c", 1});
    world.add({"d", cpus});
    world.run();
    CHECK(world.pod_states() == "c:running d:running");
    CHECK(world.workload.value().meta.uid == uid);
    CHECK(world.charged() == 1 + cpus);
  }
  SECTION("they do not") {
    world.now = world.plan().due.value();
    world.settle();
    CHECK(world.pods.empty());
    CHECK_FALSE(world.workload);
  }
  SECTION("it is deactivated") {
    world.workload.value().active = false;
    world.now += 24h;
    world.settle();
    CHECK(world.pod_states() == "a:deleted b:deleted");
  }
}

TEST_CASE("a group that Berth deactivated is deleted when its retention ends") {
  PodGroupFixture world(GroupKind::Plain, 2);
  world.config.retention.after_deactivated = 1h;
  run_pair(world);
  world.workload.value().max_execution_seconds = 1;
  world.now += 1min;
  world.settle();
  CHECK(world.pod_states() == "a:deleted b:deleted");
  world.now += 1h;
  world.settle();
  CHECK(world.pods.empty());
}

TEST_CASE("quota is kept while a start may yet be stored") {
  PodGroupFixture world(GroupKind::Plain, 1);
  world.add({"a"});
  world.settle();
  world.admit();
  world.step_workload();
  world.in_flight = {"a"};
  world.evict();
  while (world.step_workload()) {
  }
  CHECK(world.charged() == 1);
  world.settle();
  CHECK(world.pod_states() == "a:deleted");
  CHECK(world.charged() == 0);
}

TEST_CASE("deleting a group's pods, or its Workload, leaves nothing") {
  PodGroupFixture world(GroupKind::Plain, 2);
  run_pair(world);
  world.end("a", GENERATE(Phase::Running, Phase::Failed, Phase::Succeeded));
  if (GENERATE(false, true)) {
    world.delete_workload();
  } else {
    world.remove("a");
    world.remove("b");
  }
  world.settle();
  CHECK(world.pods.empty());
  CHECK_FALSE(world.workload);
}

TEST_CASE("a finished group's name can be used again") {
  PodGroupFixture world(GroupKind::Plain, 2);
  run_pair(world);
  world.end("a", Phase::Succeeded);
  world.end("b", Phase::Succeeded);
  world.settle();
  world.add({"c", 1});
  world.add({"d", 2});
  world.run();
  CHECK(world.pod_states() == "a:succeeded! b:succeeded! c:running d:running");
}

TEST_CASE("a pod whose gate is lifted by hand is stopped") {
  PodGroupFixture world(GroupKind::Lone);
  world.add({"a"});
  world.settle();
  if (GENERATE(false, true)) world.admit();
  world.step_workload();
  world.pods.at("a").gated = false;
  world.settle();
  CHECK(world.pods.empty());
}

TEST_CASE("a StatefulSet at zero is on hold, and comes back in any size") {
  PodGroupFixture world(GroupKind::Set);
  run_stateful_set(world);
  world.put_stateful_set(0);
  world.remove("db-0");
  world.remove("db-1");
  world.settle(false);
  CHECK(world.charged() == 2);
  world.settle();
  CHECK(world.condition(condition::quota_reserved) == "False/OnHold");
  CHECK_FALSE(world.admit());
  world.put_stateful_set(3, 2);
  world.run();
  CHECK(world.charged() == 6);
}

TEST_CASE("a running StatefulSet that is scaled up stays within its quota, and says how to grow") {
  PodGroupFixture world(GroupKind::Set);
  run_stateful_set(world);
  world.put_stateful_set(3);
  world.add({"db-2"});
  world.run();
  CHECK(world.pod_states() == "db-0:running db-1:running db-2:gated");
  CHECK_THAT(world.warning(), Contains("scale it to 0"));
}

TEST_CASE("a StatefulSet that shrinks gives back a replica's quota once its pod has gone") {
  PodGroupFixture world(GroupKind::Set);
  run_stateful_set(world);
  world.put_stateful_set(1);
  world.remove("db-1");
  world.settle(false);
  CHECK(world.charged() == 2);
  world.settle();
  CHECK(world.charged() == 1);
  CHECK(world.plan().report.value().pods_ready);
  world.pods.at("db-0").ready = false;
  CHECK_FALSE(world.plan().report.value().pods_ready);
}

TEST_CASE("a StatefulSet that has shrunk asks for its replicas back, and for no more than it was admitted with") {
  PodGroupFixture world(GroupKind::Set);
  run_stateful_set(world);
  world.put_stateful_set(1);
  world.remove("db-1");
  world.settle();
  CHECK_FALSE(world.plan().regrows_to);
  world.put_stateful_set(GENERATE(2, 5));
  world.add({"db-1"});
  world.now += std::chrono::minutes{1};
  world.settle();
  CHECK(world.pod_states() == "db-0:running db-1:gated");
  CHECK(world.plan().regrows_to == 2);
  CHECK_THAT(world.warning(), Contains("quota for 1 more"));
}

TEST_CASE("a StatefulSet that moves or changes shape is stopped and queued afresh") {
  PodGroupFixture world(GroupKind::Set);
  run_stateful_set(world);
  const bool moves = GENERATE(false, true);
  world.put_stateful_set(2, moves ? 1 : 4, moves ? "other" : "team");
  world.settle();
  CHECK(world.pods.empty());
  CHECK(world.charged() == 0);
  world.run();
  CHECK(world.workload.value().queue == (moves ? "other" : "team"));
  CHECK(world.charged() == (moves ? 2 : 8));
}

TEST_CASE("a StatefulSet's pods start with the marks that Kueue tells them by") {
  PodGroupFixture world(GroupKind::Set);
  run_stateful_set(world);
  const api::PodSetInfo& pod = world.pods.at("db-1").info;
  CHECK(pod.annotations.get("kueue.x-k8s.io/pod-group-name") == world.workload.value().meta.key.name);
  CHECK(pod.annotations.get("kueue.x-k8s.io/pod-group-total-count") == "2");
  CHECK(pod.annotations.get("kueue.x-k8s.io/role-hash") == "main");
}

TEST_CASE("a StatefulSet's gated pods outlive its Workload") {
  PodGroupFixture world(GroupKind::Set);
  world.put_stateful_set(1);
  world.add({"db-0"});
  world.settle();
  world.delete_workload();
  world.run();
  CHECK(world.pod_states() == "db-0:running");
}

}  // namespace
}  // namespace berth::test::group_plan_test
