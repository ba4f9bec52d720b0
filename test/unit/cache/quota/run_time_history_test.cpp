#include "cache/quota/run_time_history.h"

#include <catch2/catch.hpp>

#include "test/support/queue_fixture.h"

namespace berth::test::run_time_history_test {
namespace {

using namespace std::chrono_literals;

struct Learner : QueueFixture {
  Learner() {
    add_nodes(2);
    for (const char* queue : {"team", "other"}) put(Queue{.name = queue, .quotas = {{.nominal = 16}}});
  }

  void run_for(std::int64_t seconds, const Job& job) {
    run(job);
    wait(seconds);
    finish(job.name);
  }
};

std::optional<Duration> expected(QueueFixture& world, const Job& job) {
  world.submit(job);
  return world.queues.run_times().expected(world.entry(job.name), world.workloads.at(job.name)->own_time_limit());
}

TEST_CASE("a Workload is expected to run as long as those most like it") {
  struct Row {
    const char* name;
    Job job;
    std::optional<Duration> least;
    std::optional<Duration> most;
  };
  const Row row = GENERATE(values<Row>({
      {"a name of its own", placed("test-9", 1), 10s, 10s},
      {"a small one leans to the small", placed("train-9", 1), 100s, 400s},
      {"a large one to the large", placed("train-9", 8), 800s, 1600s},
      {"never past its limit", placed("train-9", 8, 1, 50), 50s, 50s},
      {"an unknown name has its limit", placed("new", 1, 1, 9000), 9000s, 9000s},
      {"or else the mean of its LocalQueue", placed("new", 1), 10s, 1600s},
      {"another LocalQueue has learnt nothing", placed("train-9", 1, 1, {}, "other"), {}, {}},
  }));
  CAPTURE(row.name);
  Learner world;
  world.run_for(100, placed("train-1", 1));
  world.run_for(1600, placed("train-2", 8));
  world.run_for(10, placed("test-1", 1));
  const std::optional<Duration> run = expected(world, row.job);
  CHECK(run >= row.least);
  CHECK(run <= row.most);
}

TEST_CASE("one wild run is soon forgotten") {
  Learner world;
  world.run_for(7 * 24 * 3600L, placed("job-0", 1));
  for (int i = 1; i <= 5; ++i) world.run_for(60, placed("job-" + std::to_string(i), 1));
  CHECK(expected(world, placed("job-9", 1)) < 90s);
}

TEST_CASE("an evicted run teaches nothing") {
  Learner world;
  world.run(placed("job-1", 1));
  world.wait(5);
  world.requeue("job-1", 1h);
  world.settle();
  CHECK_FALSE(expected(world, placed("job-2", 1)));
}

TEST_CASE("the history is bounded, and keeps the latest") {
  Learner world;
  for (char first = 'a'; first <= 'z'; ++first) {
    for (const char* rest : {"one", "two", "three"}) world.run_for(30, placed(first + std::string(rest), 1));
  }
  const api::RunTimes& times = *world.queues.run_times().of(key_of("team"));
  CHECK(times.rows.size() == api::RunTimes::most_rows);
  CHECK(times.rows.at(1).likeness.stem.str() == "zthree");
}

TEST_CASE("a restart counts each run once, whether or not it was stored") {
  Learner world;
  world.run_for(100, placed("job-1", 1));
  api::LocalQueue queue = *world.all<api::LocalQueue>().at("team");
  queue.run_times = world.queues.run_times().of(key_of("team"))->format();
  world.run_for(400, placed("job-2", 1));

  // The LocalQueues are listed before the Workloads.
  QueueFixture fresh;
  fresh.put(shared(std::move(queue)));
  for (const auto& [name, workload] : world.workloads) fresh.put(workload);
  CHECK(*fresh.queues.run_times().of(key_of("team")) == *world.queues.run_times().of(key_of("team")));
}

}  // namespace
}  // namespace berth::test::run_time_history_test
