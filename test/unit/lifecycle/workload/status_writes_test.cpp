#include "lifecycle/workload/status_writes.h"

#include <catch2/catch.hpp>

#include "api/keys.h"
#include "test/unit/lifecycle/job_fixture.h"

namespace berth::test::status_writes_test {
namespace {

using namespace std::chrono_literals;
using Action = lifecycle::WorkloadProgress::Action;

void run_to_its_limit(JobFixture& world) {
  world.workload.value().max_execution_seconds = 1;
  world.job.meta.labels[api::label::max_exec_time] = "1";
  world.now += 2s;
}

api::WorkloadStatus waiting_for(const Name& cause) {
  api::WorkloadStatus status;
  if (!cause.empty()) status.conditions.set(api::condition::quota_reserved, false, cause, "", {});
  return status;
}

TEST_CASE("a burst puts off for long only the news that one more of a long line waits for quota") {
  struct Row {
    const char* name;
    Name stored;
    Name wanted;
    std::int32_t waiting;
    Duration patience;
  };
  const Row row = GENERATE(values<Row>({
      {"in a long line", {}, "WaitingForQuota", 33, 2min},
      {"in a short line", {}, "WaitingForQuota", 32, 5s},
      {"a cause that its user must mend", {}, "ExceedsMaxQuota", 33, 5s},
      {"the end of such a cause", "ExceedsMaxQuota", "WaitingForQuota", 33, 5s},
      {"a reason that Berth reads back", {}, "OnHold", 33, 0s},
  }));
  CAPTURE(row.name);
  CHECK(lifecycle::patience_in_burst(waiting_for(row.stored), {.status = waiting_for(row.wanted)}, {}, row.waiting) ==
        row.patience);
}

TEST_CASE("a step that cannot be stored stops the job, and frees the quota once it has") {
  struct Row {
    const char* name;
    Edit edit;
    Action once_stopped;
  };
  const Row row = GENERATE(values<Row>({
      {"an eviction", [](JobFixture& w) { w.room_lost = "gone"; }, Action::Delete},
      {"of a prebuilt Workload",
       [](JobFixture& w) {
         w.workload.value().meta.labels = {};
         w.room_lost = "gone";
       },
       Action::None},
      {"a deactivation", [](JobFixture& w) { w.workload.value().active = false; }, Action::None},
      {"a time limit", run_to_its_limit, Action::Deactivate},
  }));
  CAPTURE(row.name);
  JobFixture world;
  world.run();
  world.workload.value().meta.labels[api::label::job_uid] = world.job.meta.uid;
  row.edit(world);
  const lifecycle::WorkloadProgress progress = world.next_progress();
  REQUIRE(lifecycle::holds_up_quota(*world.workload, progress));

  world.workload->status = lifecycle::unstored_status(*world.workload, progress, world.now);
  CHECK(std::holds_alternative<lifecycle::job_action::Suspend>(world.next_action()));
  const lifecycle::JobReport running;
  const lifecycle::JobReport stopped{.stopped = true};
  CHECK(!lifecycle::detour_for(*world.workload, &running).vacated);
  CHECK(lifecycle::detour_for(*world.workload, &stopped).vacated);
  CHECK(lifecycle::detour_for(*world.workload, &stopped).action == row.once_stopped);
}

TEST_CASE("an end that cannot be stored frees the quota, and lets the Workload go with its job") {
  JobFixture world;
  world.run();
  world.job.ending = {"Succeeded", ""};
  world.workload.value().status = lifecycle::unstored_status(*world.workload, world.next_progress(), world.now);
  const lifecycle::Detour detour = lifecycle::detour_for(*world.workload, nullptr);
  CHECK(detour.vacated);
  CHECK(detour.action == Action::DropFinalizer);
}

TEST_CASE("an admission that cannot be stored starts nothing") {
  JobFixture world;
  world.require_check();
  world.run();
  world.answer_check(api::CheckState::State::Ready);
  const lifecycle::WorkloadProgress progress = world.next_progress();
  CHECK(lifecycle::holds_up_quota(world.workload.value(), progress));
  CHECK(!lifecycle::unstored_status(*world.workload, progress, world.now).is_admitted());
}

TEST_CASE("readiness that cannot be stored holds up no quota") {
  JobFixture world;
  world.run();
  world.job.ready = 4;
  CHECK(!lifecycle::holds_up_quota(world.workload.value(), world.next_progress()));
}

}  // namespace
}  // namespace berth::test::status_writes_test
