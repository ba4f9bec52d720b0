#include <catch2/catch.hpp>
#include <random>

#include "api/keys.h"
#include "test/unit/lifecycle/job_fixture.h"

namespace berth::test::job_histories_test {
namespace {

using State = api::CheckState::State;

// Berth's steps, the Job controller's and those of users, in a random order.
class History {
 public:
  explicit History(unsigned seed) : random_(seed) {
    world.job.completions = 6;
    if (chance(2)) world.job.min_parallelism = 2;
    if (chance(3)) world.job.meta.labels[api::label::max_exec_time] = "300";
    world.config.wait_for_pods_ready = {.timeout = std::chrono::seconds{200}, .backoff_limit_count = 2};
    if (chance(2)) world.require_check();
  }

  void step() {
    switch (below(11)) {
      case 0:
      case 1:
      case 2: world.step_job(); break;
      case 3:
      case 4:
      case 5: world.step_workload(); break;
      case 6: world.admit(1 + below(5)); break;
      case 7: world.run_job_controller(); break;
      case 8: answer_check(); break;
      case 9: move_pods(); break;
      default: chance(2) ? edit_job() : disturb_workload();
    }
  }

  JobFixture world;

 private:
  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
  bool chance(int one_in) { return below(one_in) == 0; }

  void answer_check() {
    if (!world.workload || world.workload->status.checks.empty() || !world.workload->status.admission) return;
    if (!chance(10)) return world.answer_check(State::Ready);
    world.answer_check(chance(4) ? State::Rejected : State::Retry);
  }

  void move_pods() {
    StoredJob& job = world.job;
    world.now += std::chrono::seconds{below(40)};
    job.ready = chance(2) ? job.count() : 0;
    if (job.active == 0 || job.remaining() == 1 || !chance(3)) return;
    ++job.done;
    --job.active;
  }

  // Only edits that the webhook lets through.
  void edit_job() {
    StoredJob& job = world.job;
    switch (below(4)) {
      case 0:
        if (job.min_parallelism && !job.suspended) return;
        job.parallelism = 3 + below(3);
        break;
      case 1: job.suspended = !job.suspended; break;
      case 2:
        if (job.suspended) job.meta.labels[api::label::queue_name] = chance(2) ? "team" : "other";
        break;
      default: world.put_local_queue(chance(3) ? "'stopPolicy': 'HoldAndDrain'," : "");
    }
  }

  void disturb_workload() {
    if (!world.workload) return;
    const api::WorkloadStatus& status = world.workload->status;
    switch (below(4)) {
      case 0: world.delete_workload(); break;
      case 1: world.workload->active = !chance(3); break;
      default:
        if (status.admission && !status.is_evicted()) world.evict("Preempted");
    }
  }

  std::mt19937 random_;
};

bool is_admitted(const JobFixture& world) {
  return world.workload && world.workload->status.is_admitted() && !world.workload->status.is_evicted() &&
         !world.workload->meta.deleted;
}

bool is_reserving(const JobFixture& world) { return world.workload && world.workload->status.admission; }

std::int32_t pods_wanted(const StoredJob& job) {
  return job.suspended ? 0 : std::min(job.parallelism, job.remaining());
}

// Undoes whatever keeps the Job out, and admits it.
void let_run(JobFixture& world) {
  world.put_local_queue();
  for (int attempt = 0; attempt < 5 && (world.job.suspended || !is_admitted(world)); ++attempt) {
    world.settle_with_pods();
    world.workload.value().active = true;
    world.pass(3600);
    world.run();
    if (!world.workload.value().status.checks.empty()) world.answer_check(State::Ready);
    world.settle_with_pods();
  }
}

TEST_CASE("in any history a Job starts only within its quota, and gives it back only once it has stopped") {
  int starts = 0;
  int releases = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    History history(seed);
    JobFixture& world = history.world;
    for (int step = 0; step < 400; ++step) {
      const bool was_running = is_reserving(world) && world.workload.value().status.is_admitted();
      world.actions.clear();
      history.step();
      if (world.actions == "Start") {
        ++starts;
        REQUIRE(is_admitted(world));
        REQUIRE(pods_wanted(world.job) <= world.charged());
      }
      if (was_running && !is_reserving(world)) {
        ++releases;
        REQUIRE(world.job.suspended);
        REQUIRE(world.job.active == 0);
      }
    }

    world.settle_with_pods();
    REQUIRE(world.job.suspended != is_admitted(world));
    REQUIRE(world.job.active <= world.charged());
    REQUIRE(world.job.pod_template.info.node_selector.empty() == world.job.suspended);
    let_run(world);
    REQUIRE(world.job.active > 0);
  }
  CHECK(starts > 500);
  CHECK(releases > 500);
}

}  // namespace
}  // namespace berth::test::job_histories_test
