#include <catch2/catch.hpp>
#include <cmath>

#include "controller/metrics/gauges.h"
#include "controller/metrics/kueue.h"
#include "controller/metrics/own.h"
#include "test/support/queue_fixture.h"
#include "test/unit/controller/metrics/readings.h"

namespace berth::test::gauges_test {
namespace {

using namespace controller::metrics;

SeriesSet gauges_of(const QueueFixture& world) {
  std::vector<const api::Workload*> workloads;
  for (const auto& [name, workload] : world.workloads) workloads.push_back(workload.get());
  SeriesSet series;
  read_queues(world.queues, workloads, world.config, series);
  read_room(world.queues, world.nodes, world.holds, series);
  return series;
}

TEST_CASE("the gauges show the accounts, and the same after a restart") {
  QueueFixture world({.fair_sharing = config::FairSharing{}, .metrics = {.cluster_queue_resources = true}});
  world.put(Cohort{.name = "lab", .parent = "company"});
  world.put(Queue{.name = "a", .cohort = "lab", .quotas = {{.nominal = 2, .borrow = 3}}, .weight = 2});
  world.put(Queue{.name = "b", .cohort = "lab", .quotas = {{.nominal = 8, .lend = 6}}});
  world.put(Queue{.name = "strict", .quotas = {{.nominal = 1}}, .strict = true});
  world.put_local("stray", {.cluster_queue = "nowhere"});
  world.run({.name = "done", .queue = "a"});
  world.run({.name = "wide", .queue = "a", .gpus = 2, .pods = 2});
  world.run({.name = "vast", .queue = "a", .gpus = 3, .pods = 3});
  world.run({.name = "head", .queue = "strict", .gpus = 2});
  world.run({.name = "behind", .queue = "strict"});
  world.run({.name = "lost", .queue = "stray"});
  world.finish("done");
  world.settle();

  struct Row {
    const Metric& metric;
    LabelValues labels;
    double want;
  };
  const std::vector<Row> rows{
      {kueue::pending.cluster, {"a", "active"}, 0},
      {kueue::pending.cluster, {"a", "inadmissible"}, 1},
      {kueue::pending.cluster, {"strict", "active"}, 2},
      {kueue::pending.local, {"stray", "team", "inadmissible"}, 1},
      {kueue::admitted.cluster, {"a"}, 1},
      {kueue::admitted.cluster, {"b"}, 0},
      {kueue::finished.local, {"a", "team"}, 1},
      {kueue::finished.cluster, {"a"}, 1},
      {kueue::queue_status, {"a", "active"}, 1},
      {kueue::queue_status, {"a", "pending"}, 0},
      {kueue::queue_status, {"nowhere", "pending"}, absent},
      {kueue::local_status, {"stray", "team", "False"}, 1},
      {kueue::queue_info, {"a", "lab", "company"}, 1},
      {kueue::queue_info, {"strict"}, 1},
      {kueue::nominal_quota, {"a", "lab", "default", gpu}, 2},
      {kueue::borrowing_limit, {"a", "lab", "default", gpu}, 3},
      {kueue::lending_limit, {"a", "lab", "default", gpu}, INFINITY},
      {kueue::queue_usage, {"a", "lab", "default", gpu}, 4},
      {kueue::local_reservation, {"a", "team", "default", gpu}, 4},
      {kueue::queue_demand, {"a", gpu}, 9},
      {kueue::queue_demand, {"b", gpu}, 0},
      {kueue::queue_share, {"a", "lab"}, 125},
      {kueue::cohort_info, {"company", "", "company"}, 1},
      {kueue::cohort_quota, {"company", "default", gpu}, 8},
      {kueue::cohort_reservation, {"company", "default", gpu}, 4},
      {kueue::cohort_reservation, {"lab", "default", licence}, absent},
      {kueue::cohort_admitted, {"lab"}, 1},
  };
  const std::unique_ptr<QueueFixture> restarted = world.restarted();
  restarted->settle();
  for (const SeriesSet& series : {gauges_of(world), gauges_of(*restarted)}) {
    for (const Row& row : rows) {
      CAPTURE(row.metric.name, row.labels[0].str(), row.labels[1].str());
      CHECK(value_of(series, row.metric, row.labels) == row.want);
    }
  }
}

TEST_CASE("what the configuration does not ask for is left out") {
  QueueFixture world({.metrics = {.local_queues = false}});
  world.put(Queue{.name = "a", .cohort = "lab", .quotas = {{.nominal = 1}}});
  const SeriesSet series = gauges_of(world);
  CHECK(mentions(series, "team") == 0);
  CHECK(value_of(series, kueue::nominal_quota, {"a", "lab", "default", gpu}) == absent);
  CHECK(value_of(series, kueue::cohort_share, {"lab"}) == absent);
  CHECK(value_of(series, kueue::cohort_quota, {"lab", "default", gpu}) == 1);
}

TEST_CASE("a weightless borrower has no share, and a cycle of cohorts no gauges") {
  QueueFixture world({.fair_sharing = config::FairSharing{}, .metrics = {.cluster_queue_resources = true}});
  world.put(Cohort{.name = "lab", .quotas = {{.nominal = 1}}});
  world.put(Queue{.name = "a", .cohort = "lab", .quotas = {{.nominal = 0}}, .weight = 0});
  world.run({.name = "job", .queue = "a"});
  CHECK(std::isnan(value_of(gauges_of(world), kueue::queue_share, {"a", "lab"})));

  world.put(Cohort{.name = "lab", .parent = "loop"});
  world.put(Cohort{.name = "loop", .parent = "lab"});
  const SeriesSet series = gauges_of(world);
  CHECK(value_of(series, kueue::queue_status, {"a", "pending"}) == 1);
  CHECK(mentions(series, "loop") == 0);
}

TEST_CASE("room shows as held until pods take it, and as lacking when its node goes") {
  QueueFixture world;
  world.put(Queue{.name = "a", .quotas = {{.nominal = 8}}});
  world.put_node("n1", 8);
  world.submit({.name = "gang", .queue = "a", .gpus = 3, .pods = 2, .node = ""});
  world.decide();
  CHECK(value_of(gauges_of(world), own::held_pods, {"a"}) == 2);
  CHECK(value_of(gauges_of(world), own::held_resources, {"a", gpu}) == 6);
  world.settle();
  CHECK(value_of(gauges_of(world), own::held_pods, {"a"}) == 0);
  CHECK(value_of(gauges_of(world), own::lacking_room, {"a"}) == 0);
  world.nodes.remove_node("n1");
  CHECK(value_of(gauges_of(world), own::lacking_room, {"a"}) == 1);
}

TEST_CASE("a pending pod counts under one of a few reasons") {
  SeriesSet series;
  for (const api::Pod& pod :
       {api::Pod{.scheduler_name = "berth", .waiting_reason = "Unschedulable"},
        api::Pod{.scheduler_name = "berth", .waiting_reason = "SomebodyElses"},
        api::Pod{.scheduler_name = "berth", .gated = true}, api::Pod{.scheduler_name = "berth", .node_name = "n1"},
        api::Pod{.scheduler_name = "default-scheduler"}}) {
    count_if_pending(pod, "berth", series);
  }
  for (const char* reason : {"Unschedulable", "Untried", "SchedulingGated"}) {
    CHECK(value_of(series, own::pending_pods, {reason}) == 1);
  }
  CHECK(std::ranges::distance(series) == 3);
}

}  // namespace
}  // namespace berth::test::gauges_test
