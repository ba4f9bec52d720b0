#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "lifecycle/job/job_action.h"
#include "test/unit/lifecycle/workload_fixture.h"

namespace berth::test {

// A batch/v1 Job as the API server has it.
struct StoredJob {
  std::int32_t count() const { return std::min(parallelism, completions); }
  std::int32_t remaining() const { return std::max(0, completions - done); }
  api::Job as_read() const;

  api::ObjectMeta meta;
  bool suspended = true;
  std::int32_t parallelism = 4;
  std::int32_t completions = 4;
  api::PodTemplate pod_template;
  std::optional<std::int32_t> min_parallelism;
  Name prebuilt_workload;
  Name gated_by;
  api::JobTerms terms;
  bool stopping = false;
  bool has_start_time = false;
  std::int32_t active = 0;
  std::int32_t ready = 0;
  std::int32_t done = 0;
  api::Startup startup;
  bool may_restart = false;
  std::optional<api::Ending> ending;
};

// One Job with its Workload, and a stand-in for the Job controller. Each decided write is stored at once. The fixture
// begins with the suspended Job `train`, of four pods of one CPU, in the queue `team`, and with a quota of 8 CPUs.
class JobFixture : public WorkloadFixture {
 public:
  explicit JobFixture(config::Configuration configuration = {});

  void require_check();

  // Berth's steps. Each is false if there was nothing to do.
  bool step_job();
  bool step_workload();

  // What others do.
  bool run_job_controller();
  void answer_check(api::CheckState::State state);
  void delete_workload();

  // Takes steps until none is left. It admits nothing, and pods neither start nor stop.
  void settle();
  // The same, and pods follow the Job.
  void settle_with_pods();
  // From a waiting Job to a running one.
  void run(std::optional<std::int32_t> pods = {});
  void pass(int seconds);

  lifecycle::JobAction next_action() const;
  // What `step_workload` would store.
  lifecycle::WorkloadProgress next_progress();

  StoredJob job;
  // False for a Workload that no job reports on.
  bool has_job = true;
  std::string room_lost;

  // What has happened, as words: the names of the Job's actions, and the reasons of the Workload's events.
  std::string actions;
  std::string events;
  std::optional<Time> due;
  // Whether the Workload's last write could have waited.
  bool only_informed = false;

 private:
  class Writer;

  lifecycle::JobInputs inputs(const api::Job& read) const;
};

// Puts the fixture in some state. Rows of a table hold these.
using Edit = void (*)(JobFixture&);

}  // namespace berth::test
