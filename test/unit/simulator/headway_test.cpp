#include <catch2/catch.hpp>

#include "simulator/report/report.h"
#include "simulator/run/headway.h"
#include "test/unit/simulator/inputs.h"

namespace berth::simulator::headway_test {
namespace {

using namespace inputs;
using namespace std::chrono_literals;

const string unclaimed = "berth.dev/claim: false";

// Its pod fits no node, so each time that it takes the quota from `low`, it times out.
string pest() { return job({.name = "pest", .at = 1, .gpus = 9, .notes = unclaimed, .spec = high}); }
string pestered(int run_for) {
  return site(1, preempts) + cluster_queue("9", preempts) + job({.name = "low", .run = run_for}) + pest();
}

TEST_CASE("a run that would outlast the clock is cut short, and every report says so") {
  string input = site(1);
  for (int i = 0; i < 25; ++i) input += job({.name = fmt::format("j{}", i), .run = 315'000'000});
  const SimulationResult outcome = run(input);
  CHECK_THAT(outcome.cut_short, Catch::Contains("200 years"));
  CHECK(outcome.totals.finished == 20);
  CHECK_THAT(written(write_table, outcome), Catch::Contains("The run was cut short: " + outcome.cut_short));
  for (const string& text : {written(write_json, outcome), written(write_html, outcome)})
    CHECK_THAT(text, Catch::Contains(R"("cutShort":")" + outcome.cut_short));
}

TEST_CASE("a run that comes to rest is not cut short") {
  struct Row {
    const char* name;
    string input;
    int finished;
  };
  const std::vector<Row> rows{
      {"a job that can never start", site(1) + job({.name = "a", .gpus = 9}) + job({.name = "b"}), 1},
      {"a job that times out for ever", site(2) + job({.name = "a", .gpus = 9, .notes = unclaimed}), 0},
      {"and does so more than a thousand times while another runs",
       site(3) + job({.name = "a", .gpus = 9, .notes = unclaimed}) + job({.name = "b", .run = 6'000'000}), 1},
      {"a victim that fits into a later backoff", pestered(3000), 1},
      {"room that is kept for a job in vain",
       site(2) + pod({.name = "p", .run = -1, .gpus = 1, .queued = false, .spec = "restartPolicy: Never"}) +
           job({.name = "wide", .at = 1, .pods = 2}),
       0},
  };
  for (const Row& row : rows) {
    CAPTURE(row.name);
    const SimulationResult outcome = run(row.input);
    CHECK(outcome.cut_short.empty());
    CHECK(outcome.totals.finished == row.finished);
    CHECK_THAT(written(write_json, outcome), Catch::Contains(R"("cutShort":null)"));
  }
}

TEST_CASE("past usage is not sampled all through a long calm") {
  config::Configuration config = usual();
  config.admission_fair_sharing = {.half_life = 10s, .sampling_interval = 1s};
  const SimulationResult outcome = run(site(1) + job({.name = "a", .run = 300'000'000}) + job({.name = "b"}), config);
  CHECK(history(outcome) == "a 0-300000000; b 300000000-300000100");
}

TEST_CASE("only so many steps lie between two milestones, and more in a larger run") {
  Headway headway(10, 0s);
  const auto steps_left = [&] {
    std::int64_t steps = 0;
    while (headway.note_step()) ++steps;
    return steps;
  };
  CHECK(steps_left() == headway.most_steps());
  headway.note_start({});
  CHECK(steps_left() == 0);
  headway.note_milestone({});
  CHECK(steps_left() == headway.most_steps());
  CHECK(Headway(100'000, 0s).most_steps() > 10 * headway.most_steps());
}

TEST_CASE("a job may be evicted only so often between two milestones, however often it starts") {
  Headway headway(1, 0s);
  Headway::Streak streak;
  for (int round = 0; round < 2; ++round) {
    int evictions = 1;
    for (; headway.note_eviction(streak, {}); ++evictions) headway.note_start({});
    CHECK(evictions == Headway::most_evictions);
    headway.note_milestone({});
  }
}

TEST_CASE("alarms are idle once many have changed nothing, and none that rings once can be left") {
  Headway headway(1, 24h);
  const Time start{};
  headway.note_alarm();
  CHECK(!headway.alarms_are_idle(start + 25h));
  for (int i = 0; i < 1000; ++i) headway.note_alarm();
  CHECK(!headway.alarms_are_idle(start + 24h));
  CHECK(headway.alarms_are_idle(start + 25h));
  headway.note_start(start + 25h);
  CHECK(!headway.alarms_are_idle(start + 100h));
}

}  // namespace
}  // namespace berth::simulator::headway_test
