#include "lifecycle/job/slices.h"

#include <fmt/format.h>

#include <catch2/catch.hpp>

#include "test/unit/lifecycle/job_fixture.h"

namespace berth::test::slices_test {
namespace {

namespace job_action = lifecycle::job_action;
using std::string;

// The Job runs four pods under the slice `first`.
struct Running : JobFixture {
  Running() {
    job.completions = 100;
    run();
    first = workload.value();
    first.slice = {.first = first.meta.key.name};
  }

  api::Workload growth_to(std::int32_t pods) const {
    api::Workload next = first;
    next.meta.key.name = "next";
    next.slice.value().replaces = first.meta.key.name;
    next.pod_sets.front().count = pods;
    next.status = {};
    return next;
  }

  string resize(const api::Workload* growth) const {
    const api::Job read = job.as_read();
    const auto action = lifecycle::resize(
        {.job = read, .workload = &first, .catalog = queues.catalog(), .config = config, .growth = growth});
    if (!action) return "";
    if (const auto* create = std::get_if<job_action::CreateSlice>(&*action))
      return fmt::format("create {}", create->counts.at(0));
    if (const auto* edit = std::get_if<job_action::ResizeSlice>(&*action))
      return fmt::format("{} {}", edit->slice == growth ? "growth" : "present", edit->counts.at(0));
    return std::get<job_action::DeleteSlice>(*action).slice == growth ? "delete growth" : "delete present";
  }

  api::Workload first;
};

TEST_CASE("an elastic job's slices follow its size") {
  struct Row {
    std::int32_t parallelism;
    std::int32_t done;
    // Zero for none.
    std::int32_t growth;
    bool is_evicted;
    string wanted;
  };
  const Row row = GENERATE(values<Row>({
      {4, 0, 0, false, ""},
      {6, 0, 0, false, "create 6"},
      {2, 0, 0, false, "present 2"},
      {4, 97, 0, false, "present 3"},
      {6, 0, 6, false, ""},
      {9, 0, 6, false, "growth 9"},
      {5, 0, 6, false, "growth 5"},
      {3, 0, 6, false, "delete growth"},
      {6, 0, 6, true, "delete growth"},
      {6, 0, 0, true, ""},
  }));
  CAPTURE(row.parallelism, row.growth);
  Running world;
  world.job.parallelism = row.parallelism;
  world.job.done = row.done;
  const api::Workload growth = world.growth_to(row.growth);
  world.first.status.conditions.set(api::condition::evicted, row.is_evicted, api::reason::preempted, "", {});
  CHECK(world.resize(row.growth > 0 ? &growth : nullptr) == row.wanted);
}

TEST_CASE("a job runs under the slice that was last admitted, and keeps one growth") {
  const Running world;
  api::Workload next = world.growth_to(6);
  api::Workload twin = next;
  twin.meta.key.name = "twin";
  const auto sort = [&](const std::vector<const api::Workload*>& all) {
    return lifecycle::OwnedWorkloads::sort(world.job.as_read(), all);
  };

  lifecycle::OwnedWorkloads owned = sort({&twin, &next, &world.first});
  CHECK((owned.current == &world.first && owned.growth == &next && owned.needless == &twin));
  next.status = world.first.status;
  owned = sort({&world.first, &next});
  CHECK((owned.current == &next && owned.growth == nullptr && owned.needless == nullptr));
}

}  // namespace
}  // namespace berth::test::slices_test
