#include <array>
#include <catch2/catch.hpp>
#include <string>

#include "lifecycle/queue/queue_status.h"
#include "test/unit/lifecycle/job_fixture.h"

namespace berth::test::queue_status_test {
namespace {

using namespace std::chrono_literals;
using std::string;

const string hold = "'stopPolicy': 'Hold',";

template <typename Queue>
api::QueueStatus queue_status(const JobFixture& world, const cache::Table<Queue>& table, const api::ObjectKey& key) {
  return lifecycle::status_of(*table.find(key), world.queues, world.config, world.now);
}

TEST_CASE("every kind of queue counts its Workloads by phase") {
  using Counts = std::array<std::int64_t, 5>;
  const auto [edit, counts] = GENERATE(table<Edit, Counts>({
      // Pending, reserving and admitted Workloads; reserved and used millicores.
      {+[](JobFixture& w) { w.settle(); }, Counts{1, 0, 0, 0, 0}},
      {+[](JobFixture& w) { w.run(); }, Counts{0, 1, 0, 4000, 0}},
      {+[](JobFixture& w) {
         w.run();
         w.answer_check(api::CheckState::State::Ready);
         w.settle();
       },
       Counts{0, 1, 1, 4000, 4000}},
  }));
  JobFixture world;
  world.require_check();
  world.put_named<api::Cohort>("org");
  world.put_cluster_queue(
      "'cohortName': 'org', 'admissionChecksStrategy': {'admissionChecks': [{'name': 'approval'}]},");
  edit(world);
  const cache::QueueCatalog& catalog = world.queues.catalog();
  for (const api::QueueStatus& seen : {queue_status(world, catalog.cluster_queues, {.name = "shared"}),
                                       queue_status(world, catalog.local_queues, {"ml", "team"}),
                                       queue_status(world, catalog.cohorts, {.name = "org"})}) {
    CHECK(Counts{seen.pending, seen.reserving, seen.admitted, seen.reservation.at(0).resources.at(0).total,
                 seen.usage.at(0).resources.at(0).total} == counts);
  }
}

TEST_CASE("usage above the nominal quota shows as borrowed only in a cohort") {
  const auto [cohort, borrowed] = GENERATE(table<string, api::Amount>({{"'cohortName': 'org',", 2000}, {"", 0}}));
  JobFixture world;
  world.put_cluster_queue(cohort);
  world.job.parallelism = 10;
  world.job.completions = 10;
  world.run();
  const api::QueueStatus seen = queue_status(world, world.queues.catalog().cluster_queues, {.name = "shared"});
  CHECK(seen.usage.at(0).resources.at(0).borrowed == borrowed);
}

TEST_CASE("a LocalQueue without a ClusterQueue shows no reservations") {
  JobFixture world;
  world.run();
  world.put_named<api::LocalQueue>("team", "'spec': {'clusterQueue': 'missing'}");
  const api::QueueStatus seen = queue_status(world, world.queues.catalog().local_queues, {"ml", "team"});
  CHECK(seen.reserving == 0);
  CHECK(seen.admitted == 0);
}

TEST_CASE("an idle LocalQueue's past usage lists each resource as zero, unless the half-life is zero") {
  const auto [half_life, consumed] = GENERATE(table<Duration, api::Quantities>({
      {1min, api::Quantities{{"cpu", {}}}},
      {0min, api::Quantities{}},
  }));
  JobFixture world({.admission_fair_sharing = api::UsageRules{.half_life = half_life}});
  world.queues.fair_sharing().sample({"ml", "team"}, world.now);
  const api::QueueStatus seen = queue_status(world, world.queues.catalog().local_queues, {"ml", "team"});
  CHECK(seen.consumption.value().resources == consumed);
}

TEST_CASE("a LocalQueue says why it is inactive") {
  const auto [edit, reason] = GENERATE(table<Edit, string>({
      {+[](JobFixture&) {}, "Ready"},
      {+[](JobFixture& w) { w.put_local_queue(hold); }, "Stopped"},
      {+[](JobFixture& w) { w.put_cluster_queue(hold); }, "ClusterQueueIsInactive"},
      {+[](JobFixture& w) { w.put_named<api::LocalQueue>("team", "'spec': {'clusterQueue': 'x'}"); },
       "ClusterQueueDoesNotExist"},
  }));
  JobFixture world;
  edit(world);
  const api::QueueStatus seen = queue_status(world, world.queues.catalog().local_queues, {"ml", "team"});
  CHECK(seen.conditions.find("Active")->reason.str() == reason);
  CHECK(seen.conditions.is_true("Active") == (reason == "Ready"));
}

}  // namespace
}  // namespace berth::test::queue_status_test
