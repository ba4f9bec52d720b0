// The longest that one decision holds the locks, while a gang needs all the nodes. There is no API server.
// Usage: large_gang_bench [NODES]

#include <algorithm>
#include <ctime>
#include <stdexcept>

#include "test/bench/timing.h"
#include "test/support/queue_fixture.h"

namespace berth::test {
namespace {

constexpr int pods_per_node = 4;
constexpr int pods_per_job = 10;

struct Case {
  const char* title;
  bool backfills = false;
  bool preempts = false;
};

Name named(std::string_view kind, int index) { return fmt::format("{}-{}", kind, index); }

void spread_over_racks(api::Workload& workload) {
  api::PodTemplate pod = *workload.pod_sets.front().pod_template;
  const api::LabelSelector own{{{.key = "app", .op = api::Requirement::Operator::In, .values = {"gang"}}}};
  pod.pod.rare = shared(api::PodRules{.spread = {{.topology_key = rack, .selector = own}}, .hash = 1});
  workload.pod_sets.front().pod_template = shared(std::move(pod));
}

// Notes the longest step of the scheduling cycle, in milliseconds of CPU.
class TimedWorld : public QueueFixture {
 public:
  void decide_and_store() {
    do {
      std::clock_t began = std::clock();
      const auto lap = [&](const scheduler::Decisions& /*decisions*/) {
        longest = std::max(longest, 1e3 * static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC);
        began = std::clock();
        return true;
      };
      run_cycles(lap, 1'000'000);
    } while (store());
  }

  double longest = 0;
};

// Small jobs fill the nodes, and end a twentieth at a time. Meanwhile other small jobs arrive.
double longest_decision(int nodes, const Case& chosen, bool spreads) {
  TimedWorld world;
  const int jobs = nodes * pods_per_node / pods_per_job;
  const auto limit = [&](int seconds) { return chosen.backfills ? std::optional(seconds) : std::nullopt; };
  for (int i = 0; i < nodes; ++i) world.put_node(named("node", i), pods_per_node, named("rack", i % 4));
  world.put(Queue{.name = "team",
                  .quotas = {{.nominal = std::int64_t{1} << 40}},
                  .preemption = {.within_queue = chosen.preempts ? Victims::LowerPriority : Victims::Never},
                  .backfill = chosen.backfills});
  for (int i = 0; i < jobs; ++i) world.submit(placed(named("early", i), 1, pods_per_job, limit(100'000 + i)));
  world.decide_and_store();

  Job gang = placed("gang", 1, nodes / 4 * 4 * pods_per_node, limit(1000));
  gang.priority = 1;
  gang.app = "gang";
  world.submit(gang);
  if (spreads) world.edit("gang", spread_over_racks);
  world.decide_and_store();
  world.now += world.config.scheduler.reserve_after;
  for (int i = 0; i < jobs && !world.runs("gang"); ++i) {
    world.remove(named("early", i));
    if (i % (jobs / 20) != 0 && i != jobs - 1) continue;
    world.submit(placed(named("late", i), 1, 1, limit(200'000)));
    world.decide_and_store();
  }
  if (!world.runs("gang")) throw std::runtime_error("the gang has not started");
  return world.longest;
}

void run(int nodes) {
  fmt::print("A gang of {} pods needs all of {} nodes. The longest decision, in CPU ms:\n{:<28}{:>8}{:>8}\n",
             nodes / 4 * 4 * pods_per_node, nodes, "It starts by", "Plain", "Spread");
  for (const Case& each :
       {Case{"Room that is kept for it"}, Case{"Backfill's forecast", true}, Case{"Evicting everyone", false, true}}) {
    fmt::print("{:<28}{:>8.0f}{:>8.0f}\n", each.title, longest_decision(nodes, each, false),
               longest_decision(nodes, each, true));
  }
}

}  // namespace
}  // namespace berth::test

int main(int count, char** words) { return berth::test::bench_main({words, words + count}, berth::test::run); }
