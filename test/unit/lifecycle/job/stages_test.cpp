// Jobs whose pods do not all run at once: those that wait their turn, and those that finish and come back.

#include <catch2/catch.hpp>

#include "test/unit/lifecycle/job_fixture.h"

namespace berth::test::stages_test {
namespace {

using namespace std::chrono_literals;

config::Configuration hasty_recovery() {
  config::Configuration config;
  config.wait_for_pods_ready = {.timeout = 100s, .recovery_timeout = 10s};
  return config;
}

void report(JobFixture& world, bool ready, api::Startup startup) {
  world.job.ready = ready ? 4 : 0;
  world.job.startup = startup;
  world.settle();
}

int seconds_to_eviction(JobFixture& world) {
  int seconds = 0;
  for (; world.condition("Evicted").empty() && seconds < 1000; ++seconds) world.pass(1);
  return seconds;
}

TEST_CASE("a later stage has the timeout of a start, and a stage that loses a pod that of a recovery") {
  struct Row {
    const char* name;
    Edit edit;
    int seconds;
  };
  const Row row = GENERATE(values<Row>({
      {"it waits its turn", [](JobFixture&) {}, 1000},
      {"it begins", [](JobFixture& w) { report(w, false, {.awaits_later_stage = true}); }, 100},
      {"the first loses a pod", [](JobFixture& w) { report(w, false, {.has_stages_to_come = true}); }, 10},
      {"the first looks unready as it ends",
       [](JobFixture& w) {
         report(w, false, {.has_stages_to_come = true});
         w.pass(5);
         report(w, false, {.awaits_later_stage = true});
       },
       100},
      {"the last loses a pod",
       [](JobFixture& w) {
         report(w, true, {});
         report(w, false, {.awaits_later_stage = true});
       },
       10},
  }));
  CAPTURE(row.name);
  JobFixture world(hasty_recovery());
  world.run();
  report(world, true, {.has_stages_to_come = true});
  world.pass(500);
  row.edit(world);
  CHECK(seconds_to_eviction(world) == row.seconds);
}

TEST_CASE("each turn of a start in order adds a timeout, and no turn takes more than one") {
  const auto [turns, began, seconds] = GENERATE(table<int, int, int>({{3, -1, 300}, {3, 50, 150}, {1, 50, 100}}));
  JobFixture world(hasty_recovery());
  world.run();
  report(world, false,
         {.turns = turns,
          .turn_began = began < 0 ? std::nullopt : std::optional(world.now + std::chrono::seconds{began})});
  CHECK(seconds_to_eviction(world) == seconds);
}

TEST_CASE("a job that may restart keeps the quota of its finished pods") {
  JobFixture world;
  world.job.may_restart = true;
  world.run();
  for (const int done : {3, 0}) {
    world.job.done = done;
    world.settle_with_pods();
    CHECK(world.charged() == 4);
    CHECK(world.condition("Evicted").empty());
  }
}

TEST_CASE("a job whose finished pods come back stops, and queues for all of them") {
  JobFixture world;
  world.run();
  world.job.done = 3;
  world.settle_with_pods();
  // As after an upgrade, when quota was given back before.
  world.job.may_restart = GENERATE(false, true);
  world.settle_with_pods();
  REQUIRE(world.charged() == 1);
  REQUIRE(world.job.active == 1);

  world.job.done = 0;
  world.settle_with_pods();
  CHECK(world.job.active == 0);
  CHECK(world.condition("Requeued") == "True/ReclaimedPodsNeeded");
  world.run();
  CHECK(world.job.active == 4);
  CHECK(world.charged() == 4);
}

}  // namespace
}  // namespace berth::test::stages_test
