// The order under short-first and max-wait, guests, expected starts, and all of them together with Reservations.

#include <catch2/catch.hpp>
#include <map>
#include <random>
#include <set>

#include "test/support/queue_fixture.h"

namespace berth::test::planning_in_time_test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

const api::QueueTerms short_first{.max_wait = 48h, .short_first = true};

struct Team : QueueFixture {
  Team(int count, const api::QueueTerms& terms, bool backfill = false) {
    add_nodes(count);
    put(Queue{.name = "team", .quotas = {{.nominal = 8L * count}}, .backfill = backfill, .terms = terms});
  }

  void learn(const std::string& stem, std::int64_t seconds) {
    run(placed(stem + "-0", 1));
    wait(seconds);
    finish(stem + "-0");
  }
};

Job urgent(Job job) {
  job.priority = 1;
  return job;
}

TEST_CASE("under short-first, the Workload that is expected to cost least goes first") {
  struct Row {
    const char* name;
    Job older;
    Job younger;
    std::int64_t wait;
    bool younger_goes_first;
  };
  const Row row = GENERATE(values<Row>({
      {"a shorter limit", placed("a", 8, 1, 900), placed("b", 8, 1, 100), 0, true},
      {"a smaller size", placed("a", 8, 1, 100), placed("b", 5, 1, 100), 0, true},
      {"size times time", placed("a", 8, 1, 100), placed("b", 5, 1, 200), 0, false},
      {"equals go by age", placed("a", 8, 1, 100), placed("b", 8, 1, 100), 0, false},
      {"the history, without limits", placed("slow-1", 8), placed("quick-1", 8), 0, true},
      {"the history, against the limits", placed("slow-1", 8, 1, 5000), placed("quick-1", 8, 1, 9000), 0, true},
      {"priority comes before cost", urgent(placed("slow-1", 8)), placed("quick-1", 8), 0, false},
      {"so does max-wait", placed("slow-1", 8), placed("quick-1", 8), 48 * 3600L, false},
      {"but priority comes before that", placed("quick-1", 8), urgent(placed("slow-1", 8)), 48 * 3600L, true},
  }));
  CAPTURE(row.name);
  Team world(1, short_first);
  world.learn("quick", 10);
  world.learn("slow", 3000);
  world.run(placed("current", 8));
  world.run(row.older);
  world.wait(row.wait);
  world.run(row.younger);
  world.finish("current");
  world.settle();
  CHECK(world.running() == Names{(row.younger_goes_first ? row.younger : row.older).name.string()});
}

TEST_CASE("what has just ended reorders those that wait") {
  Team world(1, short_first);
  world.learn("one", 100);
  world.learn("two", 200);
  for (const char* job : {"one-1", "one-2", "two-1"}) world.run(placed(job, 8));
  world.wait(9000);
  world.finish("one-1");
  world.settle();
  CHECK(world.running() == Names{"two-1"});
}

TEST_CASE("a Workload that could never start keeps nothing, however long it has waited") {
  Team world(2, {.max_wait = 10s, .short_first = GENERATE(false, true)});
  world.run(placed("hopeless", GENERATE(9, 17), 1, 1));
  world.wait(20);
  world.run(placed("current", 8, 1, 600));
  world.run(placed("head", 8, 2, 600));
  world.wait(20);
  world.run(placed("later", 8));
  CHECK(world.running() == Names{"current"});
  CHECK_THAT(world.told("later"), Contains("team/head"));
}

TEST_CASE("a guest runs in booked room until its host could start but for it") {
  Team world(2, {}, true);
  world.learn("slow", 5000);
  world.run(placed("current", 8, 1, 600));
  world.run(placed("head", 8, 2));
  const std::optional<Time> promise = world.promised_start("head");
  REQUIRE(promise);
  world.run(opportunistic(placed("guest", 4)));
  world.run(opportunistic(placed("slow-1", 4)));
  world.wait(2);
  // The history says that `slow-1` would only be evicted.
  CHECK(world.running() == Names{"current", "guest"});
  CHECK(world.promised_start("head") == promise);

  SECTION("even after a restart") {
    const auto fresh = world.restarted();
    fresh->finish("current");
    fresh->settle();
    CHECK(fresh->running() == Names{"head"});
    CHECK(fresh->preempted() == Names{"guest:Opportunistic"});
  }
  SECTION("and stays if the host goes") {
    world.remove("head");
    world.run(placed("next", 8, 2));
    world.finish("current");
    world.settle();
    CHECK(world.runs("guest"));
  }
}

TEST_CASE("under short-first, a long opportunistic Workload gives way while it has little to lose") {
  const auto [is_opportunistic, has_run, gives_way] =
      GENERATE(table<bool, int, bool>({{true, 10, true}, {true, 8000, false}, {false, 10, false}}));
  Team world(1, short_first);
  world.learn("quick", 10);
  world.learn("slow", 10'000);
  Job slow = placed("slow-1", 8);
  slow.terms.opportunistic = is_opportunistic;
  world.run(slow);
  world.wait(has_run);
  world.run(placed("quick-1", 8));
  CHECK(world.running() == Names{gives_way ? "quick-1" : "slow-1"});
}

TEST_CASE("every waiting Workload is told an expected start, in other words than a promise") {
  Team world(1, {});
  world.learn("job", 3600);
  for (const char* job : {"job-1", "job-2", "job-3"}) world.run(placed(job, 8));
  world.run(placed("hopeless", 9));
  world.wait(11);
  const auto wait_of = [&](const Name& job) {
    return std::chrono::round<std::chrono::hours>(cache::expected_start_in(world.told(job)).value() - world.now);
  };
  CHECK(wait_of("job-2") == 1h);
  CHECK(wait_of("job-3") == 2h);
  CHECK_FALSE(world.promised_start("job-2"));
  CHECK_FALSE(cache::expected_start_in(world.told("hopeless")));

  SECTION("which is put off when work outlasts its expectation") {
    world.wait(2 * 3600L);
    CHECK(wait_of("job-2") == 2h);
  }
  SECTION("and stays while it changes little") {
    const std::string before = world.told("job-3");
    world.wait(3400);
    world.finish("job-1");
    world.wait(11);
    CHECK(world.told("job-3") == before);
  }
}

// A stream of small jobs that never lets up, with a large one now and then. Run times have nothing to do with names, so
// the history misleads. Each turn is a second.
class Stream {
 public:
  static constexpr int longest_run = 20;
  static constexpr Duration max_wait = 25s;

  Stream(unsigned seed, bool has_max_wait) : random_(seed), queues_(chance(2) ? 1 : 2) {
    world_->add_nodes(4);
    for (int i = 0; i < queues_; ++i) {
      const api::QueueTerms terms{.default_time_limit = chance(2) ? std::optional<Duration>(20s) : std::nullopt,
                                  .max_wait = has_max_wait ? std::optional(max_wait) : std::nullopt,
                                  .short_first = chance(2),
                                  .opportunistic = chance(4),
                                  .movable = chance(3)};
      world_->put(Queue{.name = queue(i),
                        .cohort = "all",
                        .quotas = {{.nominal = pick(32, 40) / queues_}},
                        .backfill = has_max_wait && chance(3),
                        .terms = terms});
    }
    for (int i = pick(0, 2); i > 0; --i) {
      world_->put(
          Reservation{.name = "window" + std::to_string(i),
                      .after = pick(10, 150),
                      .lasts = pick(5, 20),
                      .nodes = pick(1, 3),
                      .queues = chance(2) ? std::vector<Name>{queue(pick(0, queues_ - 1))} : std::vector<Name>(),
                      .lead = pick(0, 20)});
    }
  }

  void take_a_turn() {
    if (chance(40)) world_ = world_->restarted(static_cast<unsigned>(pick(0, 99)));
    const Time now = world_->now + 1s;
    while (world_->workloads.size() < world_->running().size() + 4) {
      submit();
      world_->now = now - 1s;
    }
    world_->now = now;
    for (const std::string& job : world_->running()) {
      const cache::WorkloadInfo& entry = world_->entry(job);
      if (earliest({entry.accounting.ends, entry.accounting.started.value() + runs_.at(job)}) > now) continue;
      world_->finish(job);
      world_->remove(job);
    }
    world_->settle();
    note_waits();
  }

  // Another ClusterQueue's work may go first, and so may any in a BestEffortFIFO queue until the Workload is overdue.
  void check_promises() {
    for (const auto& [job, workload] : world_->workloads) {
      CAPTURE(job.str());
      if (world_->runs(job)) {
        promises_.erase(job);
        continue;
      }
      const bool binds =
          world_->cluster_queues.at(workload->queue)->spec.backfill || world_->told(job).contains("max-wait");
      const std::optional<Time> start = queues_ == 1 && binds ? world_->promised_start(job) : std::nullopt;
      if (start) promises_made += promises_.try_emplace(job, *start).second;
      if (promises_.contains(job)) REQUIRE(world_->now < promises_.at(job));
    }
  }

  void check_reservations() {
    for (const auto& [name, reservation] : world_->all<api::Reservation>()) {
      const api::Reservation::Spec& spec = reservation->spec;
      if (world_->now < spec.start || world_->now >= spec.end()) continue;
      ++turns_reserved;
      for (const auto& [key, pod] : world_->all<api::Pod>()) {
        if (std::ranges::count(reservation->status.nodes, pod->node_name) == 0) continue;
        const api::Workload& workload = *world_->workloads.at(pod->workload);
        const bool is_opportunistic =
            cache::is_opportunistic(workload, world_->cluster_queues.at(workload.queue).get());
        CAPTURE(name.str(), pod->workload.str());
        REQUIRE((std::ranges::count(spec.cluster_queues, workload.queue) > 0 ||
                 (is_opportunistic && !spec.cluster_queues.empty())));
      }
    }
  }

  int promises_made = 0;
  int turns_reserved = 0;
  // The jobs that have waited longer than those before them can account for.
  std::set<std::string> starved;

 private:
  int pick(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
  bool chance(int one_in) { return pick(1, one_in) == 1; }
  static Name queue(int index) { return "queue" + std::to_string(index); }

  void submit() {
    const bool is_large = chance(25) && deadlines_.size() < 2;
    Job job = placed((chance(2) ? "train-" : "test-") + std::to_string(runs_.size()), is_large ? 8 : pick(1, 4),
                     is_large ? pick(3, 4) : pick(1, 2), {}, queue(pick(0, queues_ - 1)));
    runs_[job.name] = std::chrono::seconds{chance(2) ? pick(1, 3) : pick(1, longest_run)};
    if (!chance(4)) job.seconds = pick(2, longest_run);
    if (chance(6)) job.terms.opportunistic = true;
    world_->submit(job);
  }

  // Once overdue, a job waits at most for what runs, for each older job in turn, and for each Reservation.
  void note_waits() {
    std::erase_if(deadlines_, [&](const auto& each) {
      return !world_->workloads.contains(each.first) || world_->runs(each.first);
    });
    for (const auto& [job, workload] : world_->workloads) {
      if (world_->runs(job) || world_->now < workload->meta.created + max_wait + longest_run * 1s) continue;
      const auto is_older = [&](const auto& other) { return other.second->meta.created <= workload->meta.created; };
      const auto turns =
          std::ranges::count_if(world_->workloads, is_older) + (2 * std::ssize(world_->all<api::Reservation>()));
      if (world_->now > deadlines_.try_emplace(job, world_->now + turns * longest_run * 1s).first->second)
        starved.insert(job.string() + ": " + world_->told(job));
    }
  }

  std::mt19937 random_;
  int queues_;
  std::unique_ptr<QueueFixture> world_ = std::make_unique<QueueFixture>();
  std::map<Name, Duration> runs_;
  std::map<Name, Time> promises_;
  std::map<Name, Time> deadlines_;
};

TEST_CASE("no promised start is missed, nothing unallowed runs in a Reservation, and nobody starves") {
  int promises = 0;
  int turns_reserved = 0;
  for (unsigned seed = Catch::rngSeed(); seed < Catch::rngSeed() + 60; ++seed) {
    CAPTURE(seed);
    Stream stream(seed, true);
    for (int turn = 0; turn < 250; ++turn) {
      CAPTURE(turn);
      stream.take_a_turn();
      stream.check_promises();
      stream.check_reservations();
      REQUIRE(stream.starved == std::set<std::string>());
    }
    promises += stream.promises_made;
    turns_reserved += stream.turns_reserved;
  }
  CHECK(promises > 50);
  CHECK(turns_reserved > 300);
}

TEST_CASE("no start is promised that an older job will upset once it is overdue too") {
  // In this stream a job's first run puts off the time when it is overdue.
  Stream stream(2947, true);
  for (int turn = 0; turn < 120; ++turn) {
    stream.take_a_turn();
    stream.check_promises();
  }
  CHECK(stream.promises_made > 0);
}

TEST_CASE("without max-wait, the same streams starve large jobs") {
  std::size_t starved = 0;
  for (unsigned seed = Catch::rngSeed(); starved == 0 && seed < Catch::rngSeed() + 60; ++seed) {
    Stream stream(seed, false);
    for (int turn = 0; turn < 250; ++turn) stream.take_a_turn();
    starved += stream.starved.size();
  }
  CHECK(starved > 0);
}

}  // namespace
}  // namespace berth::test::planning_in_time_test
