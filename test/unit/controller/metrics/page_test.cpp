#include "controller/metrics/page.h"

#include <catch2/catch.hpp>

#include "controller/metrics/measured.h"
#include "test/unit/controller/metrics/readings.h"

namespace berth::test::page_test {
namespace {

using namespace std::chrono_literals;
using namespace controller::metrics;

constexpr std::array<double, 2> bounds{1, 2.5};
constexpr Metric waits = histogram("waits", {"queue"}, bounds, "Waits.");
constexpr Metric jobs = counter("jobs_total", {"queue", "class"}, "Jobs.");
constexpr Metric files = gauge("process_files", {}, "Files.");

TEST_CASE("the page is sorted, its buckets add up, and a label's value stays text") {
  Collected snapshot;
  snapshot.role = ReplicaRole::Leader;
  for (const Duration wait : {-1000ms, 1000ms, 1500ms, 10000ms}) snapshot.series_set.observe(waits, {"a"}, wait);
  snapshot.series_set.add(jobs, {"b", "x\"} 1\nup{y=\"\\"}, 2);
  snapshot.series_set.add(jobs, {"a"});
  snapshot.series_set.set(files, {}, 1e10);
  CHECK(render_page(snapshot) == R"(# HELP jobs_total Jobs.
# TYPE jobs_total counter
jobs_total{class="",queue="a",replica_role="leader"} 1
jobs_total{class="x\"} 1\nup{y=\"\\",queue="b",replica_role="leader"} 2
# HELP process_files Files.
# TYPE process_files gauge
process_files 10000000000
# HELP waits Waits.
# TYPE waits histogram
waits_count{queue="a",replica_role="leader"} 4
waits_sum{queue="a",replica_role="leader"} 12.5
waits_bucket{queue="a",replica_role="leader",le="1"} 2
waits_bucket{queue="a",replica_role="leader",le="2.5"} 3
waits_bucket{queue="a",replica_role="leader",le="+Inf"} 4
)");
}

TEST_CASE("a full sheet goes on counting, under one name") {
  SeriesSet series(2);
  for (const char* name : {"a", "b", "c", "d", "a"}) series.add(jobs, {"queue", name});
  series.set(files, {}, 7);
  SeriesSet shown;
  shown.include(series);
  CHECK(value_of(shown, jobs, {"queue", "a"}) == 2);
  CHECK(value_of(shown, jobs, {"other", "other"}) == 2);
  CHECK(value_of(shown, files) == 7);
  CHECK(std::ranges::distance(shown) == 4);
}

TEST_CASE("a request is filed under its resource, never under an object's name") {
  const auto [path, resource] = GENERATE(table<std::string, std::string>({
      {"/api/v1/pods?watch=1&fieldSelector=a/b", "pods"},
      {"/api/v1/nodes/n1", "nodes"},
      {"/api/v1/namespaces", "namespaces"},
      {"/api/v1/namespaces/team", "namespaces"},
      {"/api/v1/namespaces/team/pods", "pods"},
      {"/api/v1/namespaces/namespaces/pods/namespaces/binding", "pods/binding"},
      {"/apis/kueue.x-k8s.io/v1beta2/clusterqueues/team/status?fieldManager=berth", "clusterqueues/status"},
      {"/apis/batch/v1/namespaces/team/jobs/train", "jobs"},
      {"/apis/ray.io/v1", "discovery"},
      {"/version", "discovery"},
  }));
  CHECK(resource_of(path) == resource);
}

}  // namespace
}  // namespace berth::test::page_test
