// What admitting and preempting cost on a large cluster, with no API server.
// Usage: admission_bench [NODES]

#include <algorithm>
#include <cstdio>
#include <limits>
#include <stdexcept>

#include "test/bench/timing.h"
#include "test/support/queue_fixture.h"

namespace berth::test {
namespace {

constexpr int queue_count = 1000;
constexpr int pods_per_node = 30;
constexpr api::Amount plenty = api::Amount{1} << 40;

Name named(std::string_view kind, int index) { return fmt::format("{}-{}", kind, index); }

config::Configuration sharing(bool fairly) {
  config::Configuration config;
  if (fairly) config.fair_sharing = {.up_to_final_share = true, .below_initial_share = true};
  return config;
}

void add_busy_nodes(QueueFixture& world, int nodes, api::Amount free) {
  for (int i = 0; i < nodes; ++i) world.put_node(named("node", i), pods_per_node + free);
  for (int i = 0; i < nodes * pods_per_node; ++i) world.put_pod(named("pod", i), 1, 0, named("node", i % nodes));
}

void add_queues(QueueFixture& world, int cohorts, api::Amount nominal, api::PreemptionPolicy preemption = {}) {
  for (int i = 0; i < queue_count; ++i)
    world.put(Queue{.name = named("queue", i),
                    .cohort = named("cohort", i % cohorts),
                    .quotas = {{.nominal = nominal}},
                    .preemption = preemption});
}

double decide(QueueFixture& world) {
  return cpu_micros([&] {
    world.decide(std::numeric_limits<int>::max());
    world.queues.take_stale_statuses();
  });
}

void expect(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

void report(std::string_view title, double figure, std::string_view unit) {
  fmt::print("{:<72}{:>10.1f} {}\n", title, figure, unit);
  std::fflush(stdout);
}

// Every second queue must borrow.
void admit_a_backlog(std::string_view title, int nodes, int cohorts, bool fairly) {
  const int waiting = std::min(100'000, 20 * nodes);
  QueueFixture world(sharing(fairly));
  add_busy_nodes(world, nodes, 64);
  add_queues(world, cohorts, 2 * waiting / queue_count);
  for (int i = 0; i < waiting; ++i) {
    const int queue = i % queue_count;
    world.submit({.name = named("job", i),
                  .queue = named("queue", queue),
                  .gpus = queue / cohorts % 2 == 0 ? 1 : 3,
                  .priority = i % 3,
                  .node = ""});
  }
  const double micros = decide(world);
  expect(std::ssize(world.running()) == waiting, "some were not admitted");
  report(fmt::format("{} Workloads in {} ClusterQueues, {}", waiting, queue_count, title), micros / waiting, "µs each");
}

// No two of the blocked are alike, so each waits by itself.
void pass_the_blocked(std::string_view title, int nodes, api::Amount quota) {
  constexpr int blocked = 10'000;
  constexpr int rounds = 50;
  QueueFixture world;
  add_busy_nodes(world, nodes, 8);
  world.put(Queue{.name = "team", .quotas = {{.nominal = quota}}});
  for (int i = 0; i < nodes; ++i) world.submit({.name = named("running", i), .queue = "team", .gpus = 5, .node = ""});
  decide(world);
  for (int i = 0; i < blocked; ++i) {
    world.submit(
        {.name = named("large", i), .queue = "team", .gpus = 8, .pods = rounds + 1, .node = "", .seconds = 1000 + i});
  }
  decide(world);
  double worst = 0;
  for (int i = 0; i < rounds; ++i) {
    world.remove(named("running", i));
    world.submit({.name = named("small", i), .queue = "team", .gpus = 3, .node = ""});
    worst = std::max(worst, decide(world));
    expect(world.entry(named("small", i)).accounting.holds_quota(), "the small one was not admitted");
  }
  report(title, worst / 1000, "ms at most");
}

// Half the queues use all the quota, and one of the others wants its share.
void preempt_fairly(std::string_view title, int nodes, api::Amount nominal, api::Amount gpus) {
  constexpr int running = 10'000;
  QueueFixture world(sharing(true));
  const api::Amount free = (running + nodes - 1) / nodes;
  add_busy_nodes(world, nodes, free);
  add_queues(world, 1, nominal, {.reclaim = Victims::Any});
  for (int i = 0; i < running; ++i)
    world.submit({.name = named("job", i), .queue = named("queue", i % (queue_count / 2)), .node = ""});
  decide(world);
  world.submit({.name = "newcomer",
                .queue = named("queue", queue_count - 1),
                .gpus = std::min(gpus, free),
                .pods = static_cast<std::int32_t>(gpus / std::min(gpus, free)),
                .node = ""});
  const double micros = decide(world);
  expect(world.cause("newcomer").contains("Pending the preemption of"), "nobody was preempted");
  report(title, micros / 1000, "ms");
}

void run(int nodes) {
  fmt::print("CPU time, on {} nodes that run {} pods\n", nodes, nodes * pods_per_node);
  admit_a_backlog("one cohort", nodes, 1, false);
  admit_a_backlog("one cohort, fair sharing", nodes, 1, true);
  admit_a_backlog("50 cohorts, fair sharing", nodes, 50, true);
  pass_the_blocked("One ends, and a small one passes 10,000 that lack quota", nodes, (5 * nodes) + 8);
  pass_the_blocked("One ends, and a small one passes 10,000 that lack nodes", nodes, plenty);
  preempt_fairly("Fair sharing finds victims among 10,000, within the preemptor's quota", nodes, 10, 8);
  preempt_fairly("The same for a preemptor that borrows", nodes, 10, 14);
}

}  // namespace
}  // namespace berth::test

int main(int count, char** words) { return berth::test::bench_main({words, words + count}, berth::test::run); }
