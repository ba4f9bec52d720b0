#include <catch2/catch.hpp>

#include "controller/metrics/kueue.h"
#include "controller/metrics/queue_counters.h"
#include "controller/metrics/transitions.h"
#include "test/support/queue_fixture.h"
#include "test/unit/controller/metrics/readings.h"

namespace berth::test::queue_counters_test {
namespace {

using namespace std::chrono_literals;
using namespace controller::metrics;
namespace condition = api::condition;

// The versions of one Workload, as the real life cycle writes them. It waits for 10 s, runs for 20 s and is preempted
// from another queue, stops after 3 s, waits for 30 s more, and runs to its end.
struct Life {
  Life() {
    world.put(Cohort{.name = "lab", .parent = "company"});
    world.put(
        Queue{.name = "lender", .cohort = "lab", .quotas = {{.nominal = 1}}, .preemption = {.reclaim = Victims::Any}});
    world.put(Queue{.name = "borrower", .cohort = "lab", .quotas = {{.nominal = 0}}});
    world.run({.name = "first", .queue = "lender"});
    world.run({.name = "job", .queue = "borrower"});
    pending = version();
    admitted = after(10s, "first");
    world.now += 19s;
    world.submit({.name = "owner", .queue = "lender"});
    world.settle(/*jobs_stop=*/false);
    evicted = version();
    world.wait(3);
    requeued = version();
    readmitted = after(30s, "owner");
    finished = after(1s, "job");
  }

  api::Workload version() const { return *world.workloads.at("job"); }
  api::Workload after(Duration time, const Name& ending) {
    world.now += time;
    world.finish(ending);
    world.settle();
    return version();
  }

  QueueFixture world;
  api::Workload pending, admitted, evicted, requeued, readmitted, finished;
};

api::Workload with(api::Workload workload, const Name& type, bool status, const Name& reason, Duration age) {
  workload.status.conditions.set(type, status, reason, "", {.now = workload.meta.created + age});
  return workload;
}

api::Workload evicted_for(api::Workload workload, const api::EvictionCount& count, Duration age) {
  workload.status.evictions = {count};
  return with(std::move(workload), condition::evicted, true, count.reason, age);
}

TEST_CASE("each step of a Workload is read from two of its versions") {
  const Life life;
  const api::Workload ready = with(life.admitted, condition::pods_ready, true, "Started", 14s);
  api::Workload checked = life.admitted;
  checked.status.checks = {{.name = "approval"}};
  const api::Workload unchecked = with(checked, condition::admitted, false, "Pending", 10s);
  const Transitions::Eviction preempted{.reason = "Preempted", .first = true};
  const Transitions::PreemptedBy by_lender{"lender", "InCohortReclamation"};

  struct Row {
    const char* name;
    api::Workload before;
    api::Workload after;
    // The Workload's age when the second version is seen.
    Duration seen;
    Transitions want;
  };
  const std::vector<Row> rows{
      {"no change", life.admitted, life.admitted, 10s, {}},
      {"admitted", life.pending, life.admitted, 10250ms, {.reserved = 10250ms, .admitted = 10250ms}},
      {"seen late", life.pending, life.admitted, 500s, {.reserved = 11s, .admitted = 11s}},
      {"quota only", life.pending, unchecked, 10s, {.reserved = 10s}},
      {"checks passed",
       unchecked,
       with(unchecked, condition::admitted, true, "Admitted", 17s),
       17s,
       {.admitted = 17s, .checked = 7s}},
      {"pods ready", life.admitted, ready, 14s, {.ready = 14s, .started = 4s}},
      {"pods recovered", life.admitted, with(life.admitted, condition::pods_ready, true, "Recovered", 14s), 14s, {}},
      {"preempted", life.admitted, life.evicted, 30s, {.evictions = {preempted}, .preemption = by_lender}},
      {"stopped", life.evicted, life.requeued, 33s, {.release = Transitions::Release{"Preempted", 3s}}},
      {"the wait starts again", life.requeued, life.readmitted, 63s, {.reserved = 30s, .admitted = 30s}},
      {"finished", life.readmitted, life.finished, 64s, {.finished = true}},
      {"round the queue unseen",
       life.admitted,
       life.finished,
       63s,
       {.reserved = 30s, .admitted = 30s, .evictions = {preempted}, .finished = true}},
      {"stopped and back unseen", life.evicted, life.readmitted, 63s, {.reserved = 30s, .admitted = 30s}},
      {"evicted after it was ready",
       ready,
       evicted_for(ready, {"Deactivated", "AdmissionCheck", 1}, 20s),
       20s,
       {.evictions = {{"Deactivated", "AdmissionCheck", 1, true, 6s}}}},
      {"preempted again, by a pod",
       life.readmitted,
       evicted_for(life.readmitted, {"Preempted", "", 2}, 70s),
       70s,
       {.evictions = {{.reason = "Preempted"}}}},
      {"deactivated while it waits", life.pending, evicted_for(life.pending, {"Deactivated", "", 1}, 5s), 5s, {}},
  };
  for (const Row& row : rows) {
    CAPTURE(row.name);
    CHECK(transitions_between(row.before, row.after, row.after.meta.created + row.seen) == row.want);
  }
}

struct Counted : Life {
  explicit Counted(config::Metrics config = {}) : counters(std::move(config)) {
    for (const auto& [name, queue] : world.cluster_queues) counters.update(nullptr, queue.get());
    counters.update(nullptr, world.cohorts.at("lab").get());
    counters.update(nullptr, &local);
    const std::array versions{&pending, &admitted, &evicted, &requeued, &readmitted, &finished};
    for (std::size_t i = 1; i < versions.size(); ++i) counters.count(*versions[i - 1], *versions[i], world.now);
  }

  SeriesSet series_set() const {
    SeriesSet all;
    counters.copy_to(all);
    return all;
  }

  api::LocalQueue local{.meta = {.key = key_of("borrower"), .labels = {{"shown", "yes"}}}};
  QueueCounters counters;
};

TEST_CASE("a step counts for its queues and for every cohort above") {
  const SeriesSet series = Counted().series_set();
  CHECK(value_of(series, kueue::admissions.cluster, {"borrower"}) == 2);
  CHECK(value_of(series, kueue::admissions.local, {"borrower", "team"}) == 2);
  CHECK(value_of(series, kueue::cohort_admissions, {"lab"}) == 2);
  CHECK(value_of(series, kueue::cohort_admissions, {"company"}) == 2);
  CHECK(value_of(series, kueue::evictions.local, {"borrower", "team", "Preempted"}) == 1);
  CHECK(value_of(series, kueue::preemptions, {"lender", "InCohortReclamation"}) == 1);
  CHECK(value_of(series, kueue::finishes.cluster, {"borrower"}) == 1);
}

TEST_CASE("counters go with their queue or cohort, and do not come back without it") {
  Counted site;
  site.counters.update(site.world.cohorts.at("lab").get(), nullptr);
  CHECK(mentions(site.series_set(), "company") == 0);
  CHECK(mentions(site.series_set(), "lab") == 1);
  site.counters.update(&site.local, nullptr);
  for (const auto& [name, queue] : site.world.cluster_queues) site.counters.update(queue.get(), nullptr);
  site.counters.count(site.pending, site.finished, site.world.now);
  CHECK(std::ranges::distance(site.series_set()) == 0);
}

TEST_CASE("only the LocalQueues that the configuration selects are counted") {
  CHECK(mentions(Counted({.local_queues = false}).series_set(), "team") == 0);
  Counted site({.local_queue_selector = api::LabelSelector{{{.key = "shown", .values = {"yes"}}}}});
  CHECK(mentions(site.series_set(), "team") > 0);
  const api::LocalQueue relabelled{.meta = {.key = site.local.meta.key}};
  site.counters.update(&site.local, &relabelled);
  CHECK(mentions(site.series_set(), "team") == 0);
}

TEST_CASE("priority classes without end make a bounded number of series, and lose no count") {
  Counted site;
  constexpr int classes = 1000;
  for (int i = 0; i < classes; ++i) {
    site.admitted.priority_class = {.name = std::to_string(i)};
    site.counters.count(site.pending, site.admitted, site.world.now);
  }
  double admissions = 0;
  std::size_t series = 0;
  for (const auto& [key, reading] : site.series_set()) {
    if (key.metric == &kueue::admissions.cluster) admissions += reading.value;
    if (key.labels[0].str() == "borrower" && key.labels[1].str() != "team") ++series;
  }
  CHECK(admissions == classes + 2);
  CHECK(series <= QueueCounters::max_series_per_queue + 4);
}

}  // namespace
}  // namespace berth::test::queue_counters_test
