// A cached forecast is as good as one that is made afresh.

#include "scheduler/admission/cached_forecast.h"

#include <algorithm>
#include <catch2/catch.hpp>
#include <random>

#include "test/support/queue_fixture.h"

namespace berth::test::cached_forecast_test {
namespace {

using scheduler::CachedForecast;

Name named(const char* kind, int index) { return kind + std::to_string(index); }

auto sorted(scheduler::FreedQuota freed) {
  std::ranges::sort(freed, {}, [](const auto& each) { return each.first; });
  return freed;
}

// On each of its nodes, a hold must keep free all that will not be vacated in time.
void check_room_kept(const scheduler::Hold& hold, QueueFixture& world) {
  const auto gpus_of = [](std::span<const cache::PodPlacement> pods) {
    api::Total sum = 0;
    for (const auto& [pod, node] : pods) sum += pod->requests.get(gpu);
    return sum;
  };
  for (const auto& [held, node] : hold.pods) {
    api::Total vacated = 0;
    for (const api::PodPtr& pod : world.nodes.cluster()[node].pods) {
      const std::optional<Time> ends = world.entry(pod->workload).accounting.ends;
      if (ends && ends <= hold.start) vacated += pod->requests.get(gpu);
    }
    const api::Total needed = gpus_of(on_node(hold.pods, node));
    REQUIRE((gpus_of(on_node(hold.nominees, node)) == std::max<api::Total>(0, needed - vacated)));
    REQUIRE((world.nodes.cluster()[node].resource(gpu).free() + vacated >= needed));
  }
}

// The others know nothing of the forecast, so they spoil it as often as they better it.
TEST_CASE("a cached forecast is renewed only while making it again would give the same start") {
  int renewed = 0;
  int remade = 0;
  for (unsigned seed = Catch::rngSeed(); seed < Catch::rngSeed() + 40; ++seed) {
    std::mt19937 random(seed);
    const auto pick = [&](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
    QueueFixture world;
    world.config.scheduler.reserve_after = std::chrono::hours{10};
    // A gang of hundreds is not planned again for each change.
    const bool is_large = seed % 2 == 1;
    const api::Amount unit = is_large ? 13 : 1;
    int nodes = 0;
    while (nodes < 12) world.put_node(named("node", nodes++), 8 * unit);
    world.put(Queue{.name = "team", .cohort = "all", .quotas = {{.nominal = pick(16, 50) * unit}}});
    world.put(Queue{.name = "others", .cohort = "all", .quotas = {{.nominal = 60 * unit}}});
    int jobs = 0;
    const auto submit = [&] {
      const auto limit = pick(0, 9) == 0 ? std::nullopt : std::optional(pick(20, 40) * 10);
      world.run(
          {.name = named("job", jobs++), .queue = "others", .gpus = pick(1, 6) * unit, .node = "", .seconds = limit});
    };
    while (jobs < 30) submit();
    world.run(
        {.name = "gang", .queue = "team", .gpus = is_large ? 1 : 8, .pods = is_large ? 350 : pick(2, 3), .node = ""});

    scheduler::HoldLedger ledger;
    scheduler::ForecastDeadlines deadlines(world.config.scheduler, scheduler::Clock::Real);
    CachedForecast kept(deadlines, false);
    for (int step = 0; step < 40 && world.entry("gang").accounting.queued; ++step) {
      CAPTURE(seed, step);
      const scheduler::AdmissionContext context{
          {world.queues, world.nodes, world.context_of("gang").equivalence, ledger, world.config, world.now},
          world.entry("gang")};
      std::optional<scheduler::Forecast> fresh = scheduler::Forecaster(context).by_time_limits();
      if (kept.renew(context, {})) {
        ++renewed;
        REQUIRE(fresh);
        REQUIRE((is_large ? kept.hold()->start >= fresh->hold.start : kept.hold()->start == fresh->hold.start));
        REQUIRE(sorted(kept.hold()->freed) == sorted(scheduler::freed_by(kept.hold()->start.value(), context)));
        check_room_kept(*kept.hold(), world);
      } else {
        ++remade;
        kept.end(context);
        kept.replace(std::move(fresh), context);
      }

      const Names running = world.running();
      const Name any = running[random() % running.size()];
      if (const int kind = pick(0, 19); kind < 8) {
        submit();
      } else if (kind < 17) {
        world.remove(any);
      } else if (kind < 19) {
        world.edit(any, [&](api::Workload& workload) { workload.max_execution_seconds = pick(20, 40) * 10; });
      } else {
        world.put_node(named("node", pick(0, nodes)), pick(6, 8) * unit);
      }
      world.settle();
    }
  }
  CHECK(renewed > 200);
  CHECK(remade > 200);
}

}  // namespace
}  // namespace berth::test::cached_forecast_test
