#include <catch2/catch.hpp>

#include "api/keys.h"
#include "lifecycle/workload/preemption_notices.h"
#include "lifecycle/workload/waiting_notice.h"
#include "test/unit/lifecycle/job_fixture.h"

namespace berth::test::workload_progress_test {
namespace {

using namespace std::chrono_literals;
using State = api::CheckState::State;
using std::string;

const string hold = "'stopPolicy': 'Hold',";
const string drain = "'stopPolicy': 'HoldAndDrain',";

api::WorkloadStatus& status(JobFixture& world) { return world.workload.value().status; }

void run_with_check(JobFixture& world) {
  world.require_check();
  world.run();
  world.answer_check(State::Ready);
  world.settle_with_pods();
}

void set_ready(JobFixture& world, int pods) {
  world.job.ready = pods;
  world.settle();
}

TEST_CASE("without checks, one write reserves and admits") {
  JobFixture world;
  world.settle();
  world.admit();
  REQUIRE(world.step_workload());
  CHECK(world.condition("QuotaReserved") == "True/QuotaReserved");
  CHECK(world.condition("Admitted") == "True/Admitted");
  CHECK(world.condition("PodsReady") == "False/WaitForStart");
  CHECK(world.events == "QuotaReserved Admitted");
  CHECK_FALSE(world.step_workload());
}

TEST_CASE("a write may wait only if nothing but people waits for it") {
  struct Row {
    const char* name;
    Edit edit;
    bool only_informs;
  };
  const Row row = GENERATE(values<Row>({
      {"a cause of waiting", [](JobFixture& w) { w.put_cluster_queue(hold); }, true},
      {"an admission", [](JobFixture& w) { w.admit(); }, false},
      {"the first readiness",
       [](JobFixture& w) {
         w.run();
         w.job.ready = 4;
       },
       true},
      {"readiness that blocks admissions",
       [](JobFixture& w) {
         w.config.wait_for_pods_ready.value().block_admission = true;
         w.run();
         w.job.ready = 4;
       },
       false},
      {"a loss of readiness",
       [](JobFixture& w) {
         w.run();
         set_ready(w, 4);
         w.job.ready = 3;
       },
       false},
      {"pods that give quota back",
       [](JobFixture& w) {
         w.run();
         w.job.done = 1;
       },
       false},
  }));
  CAPTURE(row.name);
  JobFixture world;
  world.settle();
  row.edit(world);
  REQUIRE(world.step_workload());
  CHECK(world.only_informed == row.only_informs);
}

TEST_CASE("a job that ends before its readiness is stored has that stored with its end") {
  const auto [ready, want] = GENERATE(table<int, string>({{4, "True/Started"}, {3, "False/WaitForStart"}}));
  JobFixture world;
  world.run();
  world.job.ready = ready;
  world.job.ending = {"Succeeded", "done"};
  REQUIRE(world.step_workload());
  CHECK(world.condition("Finished") == "True/Succeeded");
  CHECK(world.condition("PodsReady") == want);
}

TEST_CASE("an eviction has Kueue's reason and message, and says whether the Workload queues again") {
  struct Row {
    Edit edit;
    string reason;
    string message;
    string requeued;
  };
  const Row row = GENERATE(values<Row>({
      {[](JobFixture& w) { w.room_lost = "node n1 is gone"; }, "NodeFailures",
       "Requeued whole for NodeFailures. node n1 is gone", "True/NodeFailures"},
      {[](JobFixture& w) { w.put_local_queue(drain); }, "LocalQueueStopped", "The LocalQueue is stopped",
       "False/LocalQueueStopped"},
      {[](JobFixture& w) { w.put_cluster_queue(drain); }, "ClusterQueueStopped", "The ClusterQueue is stopped",
       "False/ClusterQueueStopped"},
      {[](JobFixture& w) { w.workload.value().active = false; }, "Deactivated", "The workload is deactivated",
       "False/Deactivated"},
      {[](JobFixture& w) { w.now += 30min; }, "PodsReadyTimeout", "Exceeded the PodsReady timeout ml/job-train-e4af4",
       "False/PodsReadyTimeout"},
      {[](JobFixture& w) { w.answer_check(State::Retry); }, "AdmissionCheck",
       R"(Evicted due to AdmissionCheck in Retry state: "approval")", "True/BackoffFinished"},
      {[](JobFixture& w) {
         w.answer_check(State::Rejected);
         status(w).checks.at(0).message = "over budget";
       },
       "DeactivatedDueToAdmissionCheck",
       R"(The workload is deactivated due to AdmissionCheck in Rejected state: "approval" (over budget))",
       "False/DeactivatedDueToAdmissionCheck"},
  }));
  JobFixture world;
  run_with_check(world);
  row.edit(world);
  world.settle_with_pods();
  CHECK(world.condition("Evicted") == "True/" + row.reason);
  CHECK(world.message("Evicted") == row.message);
  CHECK(world.condition("Requeued") == row.requeued);
  CHECK(world.events.ends_with("EvictedDueTo" + row.reason));
  CHECK(status(world).evictions.at(0).count == 1);
  CHECK_FALSE(status(world).admission);
}

TEST_CASE("an evicted Workload keeps its quota until its pods have stopped") {
  JobFixture world;
  world.run();
  world.evict("Preempted");
  world.settle();
  CHECK(world.job.suspended);
  CHECK(world.charged() == 4);
  world.settle_with_pods();
  CHECK(world.charged() == 0);
  CHECK(world.condition("Admitted") == "False/NoReservation");

  world.run();
  CHECK(world.condition("Evicted") == "False/QuotaReserved");
  CHECK(world.message("Evicted") == "Previously: Evicted by the test");
}

TEST_CASE("a Workload is requeued when the cause of its eviction ends") {
  const auto [stop, resume, reason] = GENERATE(table<Edit, Edit, string>({
      {+[](JobFixture& w) { w.put_local_queue(drain); }, +[](JobFixture& w) { w.put_local_queue(); },
       "LocalQueueRestarted"},
      {+[](JobFixture& w) { w.put_cluster_queue(drain); }, +[](JobFixture& w) { w.put_cluster_queue(); },
       "ClusterQueueRestarted"},
      {+[](JobFixture& w) { w.now += 30min; }, +[](JobFixture& w) { w.now += 60s; }, "BackoffFinished"},
      {+[](JobFixture& w) { w.answer_check(State::Rejected); },
       +[](JobFixture& w) { w.workload.value().active = true; }, "Reactivated"},
  }));
  JobFixture world;
  run_with_check(world);
  stop(world);
  world.settle_with_pods();
  CHECK_FALSE(world.admit());
  resume(world);
  world.settle();
  CHECK(world.condition("Requeued") == "True/" + reason);
  CHECK(world.admit());
}

TEST_CASE("a queue on hold takes back only a reservation that still awaits its checks") {
  const auto [state, reserved] = GENERATE(table<State, string>({
      {State::Pending, "False/Inadmissible"},
      {State::Ready, "True/QuotaReserved"},
  }));
  JobFixture world;
  world.require_check();
  world.run();
  world.answer_check(state);
  world.put_local_queue(hold);
  world.settle();
  CHECK(world.condition("QuotaReserved") == reserved);
  CHECK(world.condition("Evicted").empty());
}

TEST_CASE("a delayed retry frees the quota at once, and keeps the Workload out for the delay") {
  JobFixture world;
  run_with_check(world);
  world.answer_check(State::Retry);
  status(world).checks.at(0).requeue_after_seconds = 20;
  world.pass(19);
  const api::CheckState check = status(world).checks.at(0);
  CHECK(check.state == State::Pending);
  CHECK(check.retry_count == 1);
  CHECK(check.requeue_after_seconds == 20);
  CHECK(world.charged() == 0);
  CHECK(world.due == world.now + 1s);
  CHECK_FALSE(world.admit());
  world.pass(1);
  CHECK(world.admit());
}

TEST_CASE("readiness is followed through a failure and a recovery") {
  JobFixture world;
  world.config.wait_for_pods_ready.value().recovery_timeout = 10s;
  world.run();
  set_ready(world, 3);
  CHECK(world.condition("PodsReady") == "False/WaitForStart");
  set_ready(world, 4);
  CHECK(world.condition("PodsReady") == "True/Started");
  CHECK(world.message("PodsReady") == "All pods reached readiness and the workload is running");
  set_ready(world, 3);
  world.pass(9);
  CHECK(world.condition("PodsReady") == "False/WaitForRecovery");
  set_ready(world, 4);
  CHECK(world.condition("PodsReady") == "True/Recovered");
  set_ready(world, 3);
  world.pass(10);
  CHECK(status(world).evictions == std::vector<api::EvictionCount>{{"PodsReadyTimeout", "WaitForRecovery", 1}});
  CHECK(world.condition("PodsReady") == "False/WaitForStart");
}

TEST_CASE("the backoff doubles up to its maximum, and its limit deactivates") {
  JobFixture world;
  world.config.wait_for_pods_ready = {.timeout = 5s, .backoff_max_seconds = 200, .backoff_limit_count = 3};
  for (const int backoff : {60, 120, 200}) {
    world.run();
    world.pass(5);
    CHECK(status(world).requeue_at == world.now + std::chrono::seconds{backoff});
    world.pass(backoff);
  }
  world.run();
  world.pass(5);
  CHECK(world.condition("Evicted") == "True/DeactivatedDueToRequeuingLimitExceeded");
  CHECK_FALSE(status(world).requeue_count);
}

TEST_CASE("a Workload of another controller's keeps its quota after a timeout, while its backoff runs out") {
  JobFixture world;
  world.run();
  world.has_job = false;
  world.pass(1800);
  status(world).conditions.set("Requeued", false, "PodsReadyTimeout", "", {world.now});
  world.pass(60);
  CHECK(world.condition("Requeued") == "True/BackoffFinished");
  CHECK(world.charged() == 4);
}

TEST_CASE("the time limit adds up over admissions, however each one ended") {
  const Edit end = GENERATE(values<Edit>({
      [](JobFixture& w) { w.evict("Preempted"); },
      [](JobFixture& w) { status(w).admission.reset(); },
  }));
  JobFixture world;
  world.job.meta.labels[api::label::max_exec_time] = "100";
  world.run();
  world.pass(70);
  end(world);
  world.pass(500);
  world.run();
  world.pass(29);
  CHECK(world.job.active == 4);
  world.pass(1);
  CHECK(world.condition("Evicted") == "True/DeactivatedDueToMaximumExecutionTimeExceeded");
  CHECK_FALSE(status(world).past_execution_seconds);
}

TEST_CASE("extra time puts off the end of a running Workload") {
  JobFixture world;
  world.job.meta.labels[api::label::max_exec_time] = "100";
  world.run();
  world.pass(70);
  world.workload.value().extra_time = 50s;
  world.pass(79);
  CHECK(world.job.active == 4);
  world.pass(1);
  CHECK(status(world).has_run_out_of_time());
}

TEST_CASE("retention deletes finished Workloads, and Jobs that Berth deactivated") {
  const auto [end, workload_kept, job_kept] = GENERATE(table<Edit, bool, bool>({
      {+[](JobFixture& w) { w.job.ending = {"Failed", ""}; }, false, true},
      {+[](JobFixture& w) { w.answer_check(State::Rejected); }, false, false},
      {+[](JobFixture& w) { w.workload.value().active = false; }, true, true},
  }));
  JobFixture world;
  world.config.retention = {.after_finished = 60s, .after_deactivated = 60s};
  run_with_check(world);
  end(world);
  world.pass(59);
  REQUIRE(world.workload);
  world.pass(1);
  CHECK(world.workload.has_value() == workload_kept);
  CHECK(world.job.meta.deleted.has_value() != job_kept);
}

TEST_CASE("a gate holds a Workload back, and its removal is told") {
  JobFixture world;
  world.job.gated_by = "example.com/budget";
  world.run();
  CHECK(world.condition("QuotaReserved") == "False/AdmissionGated");
  world.job.gated_by = {};
  world.run();
  CHECK(world.events == "AdmissionGateCleared QuotaReserved Admitted");
}

TEST_CASE("the event of a Workload in an inactive ClusterQueue gives the queue's own cause") {
  JobFixture world;
  world.put_cluster_queue(hold);
  world.settle();
  CHECK(world.message("QuotaReserved") == "ClusterQueue shared is inactive");
  const auto notice = lifecycle::waiting_notice(*world.queues.find(world.workload.value().meta.key), world.queues);
  CHECK_THAT(notice.value().message, Catch::Contains("is stopped"));
}

TEST_CASE("a preemptor's Job is told of each victim, and its Workload the same of them all") {
  const auto told = [](const char* victim, lifecycle::Notice::Audience audience, const char* ns = "ml") {
    const cache::Preemption preemption{
        .preemptor = std::make_shared<const api::Workload>(api::Workload{.meta = {.key = {ns, "big"}}}),
        .victim_path = "/shared"};
    string text;
    for (const auto& notice : lifecycle::preemption_notices({.meta = {.key = {"ml", victim}}}, preemption)) {
      if (notice.for_preemptor && notice.audience == audience) text += notice.message;
    }
    return text;
  };
  using enum lifecycle::Notice::Audience;
  CHECK_THAT(told("a", Job), Catch::Contains("Workload ml/a"));
  CHECK_THAT(told("a", Job, "shop"), Catch::StartsWith("Preempted a Workload of another namespace (priority 0"));
  CHECK_THAT(told("a", Workload), Catch::Contains("/shared") && Catch::Equals(told("b", Workload)));
}

TEST_CASE("the finer reasons replace Pending by default, and Inadmissible only if they are asked for") {
  const auto [gate, stopped, wanted] = GENERATE(table<std::optional<bool>, bool, std::string>({
      {std::nullopt, false, "False/PendingEvaluation"},
      {false, false, "False/Pending"},
      {std::nullopt, true, "False/Inadmissible"},
      {true, true, "False/Suspended"},
  }));
  JobFixture world({.features = {.unadmitted_workloads_observability = gate}});
  world.run();
  world.evict();
  if (stopped) world.put_local_queue("'stopPolicy': 'Hold',");
  world.settle_with_pods();
  CHECK(world.condition(api::condition::quota_reserved) == wanted);
}

}  // namespace
}  // namespace berth::test::workload_progress_test
