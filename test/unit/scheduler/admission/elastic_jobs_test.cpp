#include <catch2/catch.hpp>
#include <random>

#include "scheduler/preemption/surplus.h"
#include "test/support/queue_fixture.h"

namespace berth::test::elastic_jobs_test {
namespace {

struct Team : QueueFixture {
  Team(api::Amount quota, int node_count) {
    put(Queue{.name = "team", .quotas = {{.nominal = quota}}, .preemption = {.within_queue = Victims::LowerPriority}});
    add_nodes(node_count);
  }
};

api::Total charged(const QueueFixture& world, const Name& queue = "team") {
  const auto& totals = world.queues.quota().cluster_queue_counts(queue).reservation;
  return totals.empty() ? 0 : totals.begin()->second;
}

std::ptrdiff_t size_of(const QueueFixture& world, const Name& job) { return std::ssize(world.nodes_of(job)); }

Job ranked(std::int32_t priority, Job job) {
  job.priority = priority;
  return job;
}

TEST_CASE("growth is charged and planned by the difference, and starts whole") {
  struct Row {
    const char* name;
    api::Amount quota;
    int nodes;
    std::optional<std::int32_t> least;
    std::int32_t gets;
  };
  const Row row = GENERATE(values<Row>({
      {"exactly enough", 20, 3, {}, 5},
      {"too little quota", 19, 3, {}, 2},
      {"too little room", 20, 2, {}, 2},
      {"any size will do, and quota is short", 15, 3, 1, 3},
      {"any size will do, and room is short", 20, 2, 1, 4},
  }));
  CAPTURE(row.name);
  Team world(row.quota, row.nodes);
  world.run(elastic(placed("train", 4, 2), row.least));
  world.grow("train", "grown", 5);
  world.settle();
  CHECK(size_of(world, "train") == row.gets);
  CHECK(charged(world) == 4 * row.gets);
  CHECK(world.running() == Names{row.gets > 2 ? "grown" : "train"});
  CHECK(world.evictions.empty());
}

TEST_CASE("a restart between the two writes of a hand-over counts nothing twice") {
  Team world(8, 1);
  world.run(elastic(placed("train", 1, 2)));
  world.grow("train", "grown", 5);
  world.decide();
  REQUIRE(world.store_next_status("grown", nullptr));
  REQUIRE(world.workloads.at("grown")->status.is_admitted());
  REQUIRE_FALSE(world.workloads.at("train")->status.is_finished());

  const auto next = world.restarted(GENERATE(range(0U, 8U)));
  next->decide();
  CHECK(charged(*next) == 5);
  CHECK(size_of(*next, "train") == 5);
  next->run(placed("other", 3));
  CHECK(next->running() == Names{"grown", "other"});
  CHECK(next->workloads.at("train")->status.conditions.find(api::condition::finished)->reason ==
        api::reason::slice_replaced);
}

TEST_CASE("growth preempts others and never its own job, and goes on with the job's clock") {
  Team world(6, 1);
  world.run(ranked(1, elastic(placed("train", 1, 2, 100))));
  world.run(placed("lesser", 4));
  world.wait(60);
  world.grow("train", "grown", 4);
  world.settle();
  CHECK(world.running() == Names{"grown"});
  CHECK(world.preempted() == Names{"lesser:InClusterQueue"});
  CHECK(world.entry("grown").accounting.ends < world.now + std::chrono::seconds{40});
}

TEST_CASE("an elastic job gives up as few pods as will do, and is evicted only below its least size") {
  struct Row {
    const char* name;
    api::Amount quota;
    std::optional<std::int32_t> least;
    Job preemptor;
    std::int32_t keeps;
  };
  const Row row = GENERATE(values<Row>({
      {"for quota", 16, 2, placed("urgent", 3), 6},
      {"for quota, down to the least", 16, 4, placed("urgent", 8), 4},
      {"below the least", 16, 5, placed("urgent", 8), 0},
      {"no least size", 16, {}, placed("urgent", 1), 0},
      {"for a whole node", 64, 2, placed("urgent", 8), 4},
      {"for room on one node", 64, 2, on("n1", placed("urgent", 4)), 6},
      {"for room on the other", 64, 2, on("n2", placed("urgent", 4)), 6},
  }));
  CAPTURE(row.name);
  Team world(row.quota, row.quota > 16 ? 2 : 4);
  world.run(elastic(placed("train", 2, 8), row.least));
  world.run(ranked(1, row.preemptor));
  CHECK(world.runs("urgent"));
  CHECK(size_of(world, "train") == row.keeps);
  CHECK(charged(world) == 2 * row.keeps + row.preemptor.gpus);
  CHECK(world.preempted().size() == (row.keeps == 0 ? 1 : 0));
}

TEST_CASE("shrinking spares a rigid job of the same priority, and no job that outranks it") {
  const std::int32_t priority = GENERATE(0, 1);
  Team world(8, 1);
  world.run(ranked(priority, elastic(placed("train", 1, 6), 1)));
  world.run(placed("rigid", 2));
  world.run(ranked(2, placed("urgent", 2)));
  CHECK(size_of(world, "train") == (priority == 0 ? 4 : 6));
  CHECK(world.runs("rigid") == (priority == 0));
}

TEST_CASE("an unqueued pod takes only the pods that are in its way") {
  Team world(8, 1);
  world.run(elastic(placed("train", 1, 8), 2));
  world.put_pod("server", 3, 10);
  world.settle();
  CHECK(world.bound.at("server") == "n1");
  CHECK(size_of(world, "train") == 5);
  CHECK(world.preempted().empty());
}

// Stands in for the jobs' controller: each running job that has fewer pods than it wants gets a slice.
class Resizer {
 public:
  void want(const Name& job, std::int32_t pods) { wanted_[job] = pods; }

  bool step(QueueFixture& world) {
    bool changed = false;
    for (const auto& [job, pods] : wanted_) {
      const auto slices = world.queues.slices_of(key_of(job));
      const cache::WorkloadInfo& present = *world.queues.owner_of(key_of(job));
      const bool runs = present.workload->status.is_admitted() && !present.workload->status.is_evicted();
      if (!runs && present.successor != nullptr) {
        world.erase<api::Workload>(Name(present.successor->key().name));
      } else if (runs && slices.size() == 1 && size_of(world, job) < pods) {
        world.grow(present.key().name, job.string() + "." + std::to_string(++slices_made_), pods);
      } else {
        continue;
      }
      changed = true;
    }
    return changed;
  }

 private:
  std::map<Name, std::int32_t> wanted_;
  int slices_made_ = 0;
};

TEST_CASE("elastic jobs among others come to rest, within quota and room, and never below their least size") {
  const unsigned seed = Catch::rngSeed() + GENERATE(range(0U, 60U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto pick = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
  auto world = std::make_unique<QueueFixture>();
  const std::array<Name, 2> queues{"a", "b"};
  for (const Name& name : queues) {
    world->put(Queue{.name = name,
                     .cohort = "all",
                     .quotas = {{.nominal = 14}},
                     .preemption = {.within_queue = Victims::LowerPriority, .reclaim = Victims::Any},
                     .backfill = pick(0, 2) == 0});
  }
  world->add_nodes(3);
  Resizer resizer;
  std::vector<Job> jobs;
  for (int turn = 0; turn < 14; ++turn) {
    Job job = ranked(pick(0, 3), placed("j" + std::to_string(turn), pick(1, 3), pick(1, 4), {}, queues.at(pick(0, 1))));
    if (pick(0, 1) == 0) {
      job = elastic(job, pick(0, 3) > 0 ? std::optional(pick(1, job.pods)) : std::nullopt);
      resizer.want(job.name, job.pods + pick(0, 4));
    }
    world->submit(jobs.emplace_back(job));
    const Job& other = jobs.at(pick(0, turn));
    if (!other.is_elastic && pick(0, 1) == 0) world->finish(other.name);
    if (pick(0, 4) == 0) world = world->restarted(seed);
    for (int rounds = 0; world->settle(), resizer.step(*world); ++rounds) REQUIRE(rounds < 30);

    api::Total on_nodes = 0;
    for (const Job& each : jobs) {
      const std::ptrdiff_t size = size_of(*world, each.name);
      on_nodes += size * each.gpus;
      CAPTURE(turn, each.name.str(), size);
      CHECK((size == 0 || size >= each.terms.min_pods.value_or(each.pods)));
    }
    REQUIRE(charged(*world, "a") + charged(*world, "b") == on_nodes);
    REQUIRE(on_nodes <= 24);
  }
}

TEST_CASE("the room that is kept for growth names the slice that waits") {
  QueueFixture world;
  world.add_nodes(2);
  world.put(
      Queue{.name = "team", .quotas = {{.nominal = 100}}, .preemption = {.within_queue = Victims::LowerPriority}});
  Job first = elastic(placed("first", 8));
  first.priority = 1;
  world.run(first);
  world.run(placed("victim", 4));
  world.grow("first", "second", 2);
  world.settle(false);
  world.submit(placed("late", 4));
  world.settle(false);
  CHECK(world.cause("late").contains("kept for Workload team/second"));
}

TEST_CASE("terminating pods count for no more places than an elastic job has") {
  QueueFixture world;
  world.add_nodes(1);
  world.put(Queue{.name = "team", .quotas = {{.nominal = 100}}});
  world.run(elastic(placed("job", 1, 2), 1));
  api::Pod replacement = *world.nodes.gangs().placements_of(key_of("job")).front().pod;
  replacement.meta.uid = replacement.meta.key.name = "replacement";
  world.begin_to_stop("job");
  world.put(shared(std::move(replacement)));
  const scheduler::Surplus surplus(world.entry("job"), world.nodes, {});
  CHECK(surplus.down_to(2).given_up.empty());
  CHECK(surplus.down_to(1).given_up.size() == 1);
}

}  // namespace
}  // namespace berth::test::elastic_jobs_test
