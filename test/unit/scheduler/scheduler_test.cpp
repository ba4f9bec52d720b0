// Random cohort trees and histories, judged by arithmetic that shares nothing with the product's.

#include <algorithm>
#include <catch2/catch.hpp>
#include <random>
#include <set>

#include "test/support/queue_fixture.h"

namespace berth::test::scheduler_test {
namespace {

using api::Amount;
using api::FlavorResource;
using UsageState = cache::Accounting::UsageState;

// One flavor and resource, worked out from the objects alone.
class Totals {
 public:
  using Counts = std::function<bool(const cache::WorkloadInfo&)>;

  Totals(const QueueFixture& world, FlavorResource key, Counts counts)
      : world_(world), key_(std::move(key)), counts_(std::move(counts)) {}

  // Neither the queue nor any cohort above it is beyond what it may use.
  bool is_within_limits(const Name& queue) const {
    Name cohort = world_.cluster_queues.at(queue)->spec.cohort;
    if (sums_of_queue(queue).is_overdrawn(cohort.empty())) return false;
    for (; !cohort.empty(); cohort = parent_of(cohort)) {
      if (sums_of_cohort(cohort).is_overdrawn(parent_of(cohort).empty())) return false;
    }
    return true;
  }

  // A cohort whose quota has shrunk may be overdrawn, and the queue add nothing to that.
  bool adds_to_no_overdraft(const Name& queue) const {
    Name cohort = world_.cluster_queues.at(queue)->spec.cohort;
    for (Sums sums = sums_of_queue(queue); !sums.is_overdrawn(cohort.empty()); cohort = parent_of(cohort)) {
      if (cohort.empty() || sums.used <= sums.unlent()) return true;
      sums = sums_of_cohort(cohort);
    }
    return false;
  }

  bool borrows(const Name& queue) const { return sums_of_queue(queue).used > sums_of_queue(queue).owned; }

 private:
  struct Sums {
    Amount unlent() const { return quota.lending_limit ? std::max<Amount>(0, owned - *quota.lending_limit) : 0; }
    bool is_overdrawn(bool is_root) const {
      return used - owned > (is_root ? 0 : quota.borrowing_limit.value_or(used));
    }

    api::QuotaLimits quota;
    Amount owned = 0;
    Amount used = 0;
  };

  Sums granted(const std::vector<api::ResourceGroup>& groups) const {
    for (const api::ResourceGroup& group : groups) {
      for (const api::FlavorQuota& flavor : group.flavors) {
        const auto quota = std::ranges::find(flavor.resources, key_.resource, &api::QuotaLimits::resource);
        if (flavor.flavor == key_.flavor) return {.quota = *quota, .owned = quota->nominal};
      }
    }
    return {};
  }

  Name parent_of(const Name& cohort) const { return world_.cohorts.at(cohort)->spec.parent; }

  Sums sums_of_queue(const Name& queue) const {
    Sums sums = granted(world_.cluster_queues.at(queue)->spec.groups);
    for (const auto& [name, workload] : world_.workloads) {
      const cache::WorkloadInfo& entry = world_.entry(name);
      const api::Admission* admission = entry.nomination ? entry.nomination.get() : entry.admission();
      if (admission == nullptr || admission->cluster_queue != queue || workload->status.is_finished() ||
          !counts_(entry))
        continue;
      const api::PodSetAssignment& pods = admission->pod_sets.front();
      if (pods.flavors.get(key_.resource) == key_.flavor) sums.used += pods.usage.get(key_.resource);
    }
    return sums;
  }

  Sums sums_of_cohort(const Name& cohort) const {
    Sums sums = granted(world_.cohorts.at(cohort)->spec.groups);
    const auto add = [&](const Sums& child) {
      sums.owned += child.owned - child.unlent();
      sums.used += std::max<Amount>(0, child.used - child.unlent());
    };
    for (const auto& [name, child] : world_.cohorts) {
      if (child->spec.parent == cohort) add(sums_of_cohort(name));
    }
    for (const auto& [name, child] : world_.cluster_queues) {
      if (child->spec.cohort == cohort) add(sums_of_queue(name));
    }
    return sums;
  }

  const QueueFixture& world_;
  FlavorResource key_;
  Counts counts_;
};

// Makes a random cluster, and random things happen to it.
class History {
 public:
  struct Kind {
    bool preempts = false;
    bool on_nodes = false;
    // Racks, time limits, backfill, and unqueued pods and nodes that come and go.
    bool eventful = false;
    bool reserves = false;
    // Pods have priorities that disagree with their Workloads', and controllers replace what is evicted.
    bool contentious = false;
  };

  History(unsigned seed, Kind kind) : random_(seed), kind_(kind), world(configuration()) {
    for (int i = 0; kind.on_nodes && i < 4; ++i) put_node(i);
    if (kind.eventful) world.put_racked_flavor("first");
    for (int i = 0; i < cohorts_; ++i) put_cohort(i);
    for (int i = 0; i < queues_; ++i) put_queue(i);
  }

  void take_a_step() {
    const int kind = pick(0, 19);
    if (kind < 11 || world.workloads.empty()) {
      submit();
    } else if (kind < 14) {
      world.finish(any_job());
    } else if (kind == 14) {
      world.remove(any_job());
    } else if (kind == 15) {
      world.edit(any_job(), [&](api::Workload& workload) { workload.priority = pick(0, 3); });
    } else if (kind == 16) {
      put_queue(pick(0, queues_ - 1));
    } else if (kind == 17) {
      put_cohort(pick(0, cohorts_ - 1));
    }
    if (kind_.eventful && chance(2)) disturb_the_nodes();
    if (kind_.contentious && chance(8)) world.put_service(named("service", ++pods_), pick(1, 4), pick(-1, 3));
    if (chance(2)) world.decide();
    if (chance(2)) world.store(chance(2));
  }

 private:
  int pick(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
  bool chance(int one_in) { return pick(1, one_in) == 1; }
  std::optional<Amount> limit(bool allowed, Amount most) {
    return allowed && chance(3) ? std::optional<Amount>(pick(0, static_cast<int>(most))) : std::nullopt;
  }
  static Name named(const char* kind, int index) { return kind + std::to_string(index); }
  Name any_job() {
    return std::next(world.workloads.begin(), pick(0, static_cast<int>(world.workloads.size()) - 1))->first;
  }

  void put_node(int index) { world.put_node(named("node", index), pick(2, 6), named("rack", index % 2)); }

  void disturb_the_nodes() {
    for (const std::string& victim : std::exchange(world.displaced, {})) world.remove_pod(victim);
    if (chance(8)) put_node(nodes_++);
    if (chance(2)) world.remove_pod(named("pod", pick(0, pods_)));
    if (chance(2)) world.put_pod(named("pod", ++pods_), pick(1, 3), pick(-1, 1));
  }

  api::TopologyRequest topology() {
    if (!kind_.eventful || chance(3)) return {};
    return {.mode = chance(2) ? api::TopologyRequest::Mode::Required : api::TopologyRequest::Mode::Preferred,
            .level = rack};
  }

  config::Configuration configuration() {
    config::Configuration config;
    if (kind_.reserves) config.scheduler.reserve_after = std::chrono::seconds{3};
    if (const int strategies = pick(1, 3); chance(2))
      config.fair_sharing = {(strategies & 1) != 0, (strategies & 2) != 0};
    if (chance(3)) config.admission_fair_sharing = {.half_life = std::chrono::minutes{1}};
    return config;
  }

  std::vector<Quota> quotas(bool has_parent) {
    std::vector<Quota> list;
    for (const char* flavor : {"first", "second"}) {
      const Amount nominal = pick(0, 6);
      if (list.empty() || chance(3))
        list.push_back({nominal, limit(has_parent, 6), limit(has_parent, nominal), flavor, pick(0, 3)});
    }
    return list;
  }

  void put_cohort(int index) {
    const Name parent = index == 0 || chance(5) ? Name() : named("cohort", pick(0, index - 1));
    world.put(
        Cohort{named("cohort", index), parent, chance(2) ? quotas(!parent.empty()) : std::vector<Quota>{}, weight()});
  }

  double weight() { return chance(2) ? 1 : pick(0, 3); }

  api::PreemptionPolicy policy() {
    if (!kind_.preempts) return {};
    const Victims reclaim =
        std::array{Victims::Never, Victims::LowerPriority, Victims::Any, Victims::Any}.at(pick(0, 3));
    return {.within_queue = static_cast<Victims>(pick(0, 2)),
            .reclaim = reclaim,
            .while_borrowing = reclaim != Victims::Never && chance(3)};
  }

  void put_queue(int index) {
    const Name cohort = chance(8) ? Name() : named("cohort", pick(0, cohorts_ - 1));
    world.put(Queue{.name = named("queue", index),
                    .cohort = cohort,
                    .quotas = quotas(!cohort.empty()),
                    .preemption = policy(),
                    .fungibility = {chance(2), chance(2), chance(4)},
                    .strict = chance(kind_.contentious ? 2 : 4),
                    .backfill = kind_.eventful && chance(3),
                    .by_usage = chance(2),
                    .weight = weight(),
                    .min_runtime = std::chrono::seconds{kind_.contentious && chance(5) ? 30 : 0}});
    if (kind_.contentious) world.put_local(named("other", index), {.cluster_queue = named("queue", index)});
  }

  void submit() {
    const int pods = pick(1, 3);
    world.submit({.name = named("job", jobs_++),
                  .queue = named(kind_.contentious && chance(2) ? "other" : "queue", pick(0, queues_ - 1)),
                  .gpus = pick(1, 3),
                  .priority = pick(0, 3),
                  .pods = pods,
                  .min_pods = chance(5) ? std::optional(pick(1, pods)) : std::nullopt,
                  .licences = !kind_.on_nodes && chance(3) ? 1 : 0,
                  .node = kind_.on_nodes ? std::optional<Name>("") : std::nullopt,
                  .seconds = kind_.eventful && chance(2) ? std::optional(pick(100, 200)) : std::nullopt,
                  .pod_priority = kind_.contentious ? pick(0, 3) : 0,
                  .topology = topology(),
                  .serves = kind_.contentious && chance(3)});
  }

  std::mt19937 random_;
  Kind kind_;
  int cohorts_ = pick(1, 3);
  int queues_ = pick(2, 5);
  int jobs_ = 0;
  int nodes_ = 4;
  int pods_ = 0;

 public:
  QueueFixture world;
};

constexpr int steps = 60;

// `--rng-seed` moves on to others.
auto seeds(unsigned count) { return Catch::Generators::range(Catch::rngSeed(), Catch::rngSeed() + count); }

// Calls `visit` once for each Workload for which `marked` has become true.
auto on_each_new(QueueFixture& world, Totals::Counts marked, std::function<void(const cache::WorkloadInfo&)> visit) {
  return [&world, marked = std::move(marked), visit = std::move(visit),
          known = std::set<Name>()](QueueFixture::Outcome /*outcome*/) mutable {
    const std::set<Name> before = std::exchange(known, {});
    for (const auto& [name, workload] : world.workloads) {
      if (!marked(world.entry(name))) continue;
      known.insert(name);
      if (!before.contains(name)) visit(world.entry(name));
    }
  };
}

void check_accounts(const cache::QuotaNode& kept, const cache::QuotaNode& fresh) {
  for (const auto& [key, account] : kept.accounts) {
    const cache::Account* other = fresh.find(key);
    const cache::Account expected = other == nullptr ? cache::Account{} : *other;
    REQUIRE((account.usage == expected.usage && account.subtree == expected.subtree));
    REQUIRE(account.borrowers == expected.borrowers);
  }
  REQUIRE(kept.listed_share == (kept.borrows() ? std::optional(cache::share_of(fresh)) : std::nullopt));
  const auto is_listed = [](const cache::QuotaNode* child) { return child->listed_share.has_value(); };
  REQUIRE(std::ranges::count_if(kept.children, is_listed) == std::ssize(kept.borrowers));
  REQUIRE((kept.parent == nullptr) == (fresh.parent == nullptr));
  if (kept.parent != nullptr) check_accounts(*kept.parent, *fresh.parent);
}

TEST_CASE("no admission takes a queue or a cohort beyond its limits") {
  const unsigned seed = GENERATE(seeds(150));
  CAPTURE(seed);
  History history(seed, {.preempts = seed % 2 == 0, .on_nodes = seed % 3 == 0});
  QueueFixture& world = history.world;
  int admissions = 0;
  world.on_step = on_each_new(
      world, [](const auto& entry) { return entry.assumed.has_value(); },
      [&](const auto& entry) {
        ++admissions;
        for (const auto& [key, amount] : entry.accounting.usage) {
          REQUIRE(Totals(world, key, [](const auto& other) {
                    return !other.nomination;
                  }).adds_to_no_overdraft(entry.accounting.cluster_queue));
        }
        for (const cache::NodeInfo& node : world.nodes.cluster().nodes()) REQUIRE((node.resource(gpu).free() >= 0));
      });
  for (int step = 0; step < steps; ++step) history.take_a_step();
  world.settle();
  CHECK(admissions > 0);
}

TEST_CASE("the accounts equal those of a fresh start, which finds nobody who was left asleep") {
  const unsigned seed = GENERATE(seeds(200));
  CAPTURE(seed);
  History history(seed, {.preempts = seed % 2 == 0, .on_nodes = seed % 3 == 0});
  QueueFixture& world = history.world;
  for (int step = 1; step <= steps; ++step) {
    history.take_a_step();
    if (step % 10 != 0) continue;
    world.settle();
    const auto fresh = world.restarted(seed);
    for (const auto& [name, queue] : world.cluster_queues) {
      REQUIRE(world.queues.quota().cluster_queue_counts(name) == fresh->queues.quota().cluster_queue_counts(name));
      REQUIRE(world.queues.quota().local_queue_counts(key_of(name)) ==
              fresh->queues.quota().local_queue_counts(key_of(name)));
      check_accounts(*world.queues.quota().current().queue(name), *fresh->queues.quota().current().queue(name));
      check_accounts(*world.queues.quota().projected().queue(name), *fresh->queues.quota().current().queue(name));
    }
    // A restart forgets who may not evict whom, and who is to rest or back off.
    const auto is_barred = [&](const auto& named) {
      const cache::WorkloadInfo& entry = world.entry(named.first);
      const cache::EvictionHistory& past = world.queues.history();
      return entry.evictions && (!past.spared_by(entry, false).empty() || past.next_round_of(entry, world.now) ||
                                 entry.evictions->backoff_until > world.now);
    };
    if (std::ranges::any_of(world.workloads, is_barred)) continue;
    fresh->settle();
    REQUIRE(fresh->running() == world.running());
  }
}

bool is_victim(const cache::WorkloadInfo& entry) { return entry.preemption != nullptr; }

// Just after the decision.
void check_victim(const QueueFixture& world, const cache::WorkloadInfo& victim) {
  const cache::WorkloadInfo& preemptor = world.entry(victim.preemption->preemptor->meta.key.name);
  const Name& home = preemptor.accounting.cluster_queue;
  const auto is_ousted = [&](const auto& entry) {
    return entry.evictions && !entry.evictions->chain.empty() &&
           entry.evictions->chain.back() == preemptor.accounting.order.uid;
  };
  const auto is_fellow_victim = [&](const auto& entry) { return is_victim(entry) && is_ousted(entry); };
  const auto if_spared = [&](const auto& entry) {
    return entry.accounting.usage_state != UsageState::Evicting || &entry == &victim;
  };
  const auto as_before = [&](const auto& entry) {
    return entry.accounting.usage_state != UsageState::Evicting || is_fellow_victim(entry);
  };
  // A nomination counts as usage, but leaves no trace in the totals once it is taken away.
  const auto lost_a_nomination_there = [&](const auto& named) {
    const cache::WorkloadInfo& entry = world.entry(named.first);
    return is_ousted(entry) && !entry.accounting.holds_quota() &&
           entry.accounting.cluster_queue == victim.accounting.cluster_queue;
  };
  const bool reclaims = std::ranges::any_of(world.workloads, [&](const auto& named) {
    const cache::WorkloadInfo& entry = world.entry(named.first);
    return entry.accounting.cluster_queue != home && is_ousted(entry);
  });
  CAPTURE(victim.workload->meta.key.name.str(), preemptor.workload->meta.key.name.str());

  REQUIRE(std::ranges::any_of(preemptor.accounting.usage, [&](const auto& charge) {
    const Totals totals(world, charge.first, if_spared);
    // Reclaiming can require that the preemptor's own queue does not borrow.
    return !totals.is_within_limits(home) || (reclaims && !world.config.fair_sharing && totals.borrows(home));
  }));
  if (victim.accounting.cluster_queue == home || std::ranges::any_of(world.workloads, lost_a_nomination_there)) return;
  REQUIRE(std::ranges::any_of(preemptor.accounting.usage, [&](const auto& charge) {
    return Totals(world, charge.first, as_before).borrows(victim.accounting.cluster_queue);
  }));
}

TEST_CASE("no victim could have been spared, and none is another queue's unless that borrows") {
  int victims = 0;
  for (unsigned seed = Catch::rngSeed(); seed < Catch::rngSeed() + 200; ++seed) {
    CAPTURE(seed);
    History history(seed, {.preempts = true});
    history.world.on_step = on_each_new(history.world, is_victim, [&](const cache::WorkloadInfo& victim) {
      ++victims;
      check_victim(history.world, victim);
    });
    for (int step = 0; step < steps; ++step) history.take_a_step();
    history.world.settle();
  }
  CHECK(victims > 500);
}

TEST_CASE("with racks, holds and unqueued pods, nothing is overcommitted, and everything comes to rest") {
  const unsigned seed = GENERATE(seeds(120));
  CAPTURE(seed);
  History history(seed, {.preempts = seed % 2 == 0, .on_nodes = true, .eventful = true, .reserves = seed % 3 != 0});
  QueueFixture& world = history.world;
  world.on_step = [&](QueueFixture::Outcome /*outcome*/) {
    REQUIRE(std::ranges::all_of(world.nodes.cluster().nodes(),
                                [](const auto& node) { return node.resource(gpu).free() >= 0; }));
  };
  for (int step = 1; step <= steps; ++step) {
    history.take_a_step();
    if (step % 6 == 0) REQUIRE_NOTHROW(world.settle());
  }

  // Whoever is still waiting has no way to start that a second look would find.
  world.wait(2);
  const Names running = world.running();
  for (const auto& [name, queue] : world.cluster_queues) world.wake_all_in(name);
  world.settle();
  CHECK(world.running() == running);
}

TEST_CASE("with no new input, evictions stop") {
  const unsigned seed = GENERATE(seeds(300));
  CAPTURE(seed);
  History history(seed, {.preempts = true, .on_nodes = seed % 3 == 1});
  for (int step = 1; step <= steps; ++step) {
    history.take_a_step();
    if (step % 6 == 0) REQUIRE_NOTHROW(history.world.settle());
  }
}

TEST_CASE("evictions stop with every policy, pod priorities and pods that are replaced, however long one waits") {
  int all = 0;
  for (unsigned seed = Catch::rngSeed(); seed < Catch::rngSeed() + 120; ++seed) {
    CAPTURE(seed);
    History history(seed, {.preempts = true,
                           .on_nodes = true,
                           .eventful = seed % 2 == 0,
                           .reserves = seed % 3 == 0,
                           .contentious = true});
    QueueFixture& world = history.world;
    for (int step = 1; step <= steps; ++step) {
      history.take_a_step();
      if (step % 6 == 0) REQUIRE_NOTHROW(world.settle());
    }
    // Time limits, minimum run times and rests run out, and a hold that lapses lets more start. A quiet day has seen
    // every hold lapse and stand again.
    for (int hours = 0, quiet = 0; quiet < 24; hours += 3) {
      REQUIRE(hours < 200);
      const std::map<Name, int> before = world.evictions;
      REQUIRE_NOTHROW(world.wait(3 * 3600));
      quiet = world.evictions == before ? quiet + 3 : 0;
    }
    for (const auto& [name, count] : world.evictions) all += count;
  }
  CHECK(all > 500);
}

}  // namespace
}  // namespace berth::test::scheduler_test
