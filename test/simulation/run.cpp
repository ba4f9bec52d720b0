#include "test/simulation/run.h"

#include "test/simulation/checks/causes.h"
#include "test/simulation/checks/devices.h"
#include "test/simulation/checks/evictions.h"
#include "test/simulation/checks/holds.h"
#include "test/simulation/checks/liveness.h"
#include "test/simulation/checks/safety.h"
#include "test/simulation/checks/violation.h"
#include "test/simulation/cluster/users.h"

namespace berth::simulation {
namespace {

// Longer than any pod's run, backoff or timeout, but shorter than the five minutes after which Berth tries every
// waiting pod again, which would hide a wake-up that was lost.
constexpr Duration usual_quiet_spell = 130s;
constexpr Duration longest_calm = 1h;
constexpr Duration shortest_sampling = 20s;
constexpr Duration shortest_expectation = 1min;

// Berth waits ten minutes for an evicted group's pods to be replaced, before it takes the group to be abandoned.
Duration quiet_spell(const Store& store) {
  const bool awaits_pods = std::ranges::any_of(store.all<Workload>(), [](const Ptr<Workload>& workload) {
    return workload->active && workload->is("WaitingForReplacementPods") && !workload->is("Finished");
  });
  return awaits_pods ? usual_quiet_spell + 10min : usual_quiet_spell;
}

// Holds that lapse may take turns for a while, but within six timeouts all are down together.
Duration time_for_holds_to_lapse(const Store& store) {
  const auto is_held_up = [](const Ptr<Workload>& workload) { return tells_of_a_hold(workload->why_waiting()); };
  const auto is_kept_off = [](const Ptr<Pod>& pod) { return tells_of_a_hold(pod->why_unbound); };
  const bool any =
      std::ranges::any_of(store.all<Workload>(), is_held_up) || std::ranges::any_of(store.all<Pod>(), is_kept_off);
  return any ? 6 * Deployment::short_hold_timeout : 0s;
}

std::string describe(const Change& change) {
  const Object& object = change.object();
  if (!change.after) return fmt::format("{} is gone", object.key.string());
  return fmt::format("{}{}{}: {}", change.before ? "" : "new ", object.key.string(), object.deleted ? " (deleted)" : "",
                     object.summary());
}

bool is_usage_sample(const Change& change) {
  const auto* was = change.was<LocalQueue>();
  const auto* now = change.now<LocalQueue>();
  return change.is_berths() && was != nullptr && now != nullptr && was->status == now->status;
}

// Whether Berth gives a waiting Workload a new reason, of which the old or the new has that phrase.
bool is_news_of(std::string_view phrase, const Change& change) {
  const auto* was = change.was<Workload>();
  const auto* now = change.now<Workload>();
  return change.is_berths() && was != nullptr && now != nullptr && was->is_waiting() && now->is_waiting() &&
         (was->why_waiting().contains(phrase) || now->why_waiting().contains(phrase));
}

bool is_news_of_a_hold(const Change& change) {
  if (const Node* node = change.was<Node>(); node != nullptr && change.after)
    return node->kept != change.now<Node>()->kept;
  return is_news_of("is kept for", change);
}

// The journal comes first, so that it ends with the change that breaks a rule.
class Observer {
 public:
  explicit Observer(World& world) : safety_(world.store), causes_(world.store, world.clock), evictions_(world) {
    world.store.on_change([this, &world](const Change& change) {
      world.journal.note(change.actor, describe(change));
      if (!is_periodic(change, world.clock.elapsed())) last_change = world.clock.elapsed();
      safety_.check(change);
      if (world.has_devices) check_devices(world.store, change);
      causes_.check(change);
      evictions_.check(change);
    });
  }

  void check_at_rest() const { evictions_.check_at_rest(); }

  bool holds_lapse = false;
  // Of those that would not happen at rest.
  Duration last_change{};

 private:
  // Three things go on for ever by design: usage is sampled, a hold lapses and stands again, and an expected start is
  // put off while work outlasts what was expected of it.
  bool is_periodic(const Change& change, Duration now) {
    const auto pause = [&] { return now - std::exchange(last_repeats_[change.after->uid], now); };
    if (is_usage_sample(change)) return pause() >= shortest_sampling;
    if (is_news_of("is expected to start", change) && pause() >= shortest_expectation) return true;
    return holds_lapse && is_news_of_a_hold(change);
  }

  Safety safety_;
  Causes causes_;
  Evictions evictions_;
  // By UID.
  std::map<std::string, Duration> last_repeats_;
};

class Run {
 public:
  explicit Run(World& world)
      : world_(world),
        observer_(world),
        network_(world, Faults::draw(world.dice)),
        stand_ins_{make_job_controller(world),
                   make_kubelet(world),
                   make_garbage_collector(world),
                   make_default_scheduler(world),
                   world.provisions ? make_autoscaler(world) : make_check_controller(world),
                   make_claim_controller(world)},
        administrator_(world),
        berth_(world, network_),
        webhooks_(world, berth_),
        users_(world, webhooks_, administrator_) {
    observer_.holds_lapse = berth_.lets_holds_lapse();
    world.store.on_change([this, chance = world.dice.one_of({0, 2, 6})](const Change& change) {
      if (change.is_berths() && change.after && world_.mishap(chance)) interfere(change.after);
    });
  }

  void play() {
    // Berth must have started once for its webhooks to know what it queues.
    world_.clock.loop().advance(1s);
    storm();

    begin("the calm");
    world_.stormy = false;
    administrator_.restore();
    users_.relent();
    come_to_rest();
    judge_at_rest();

    begin("the end of all work");
    world_.closing = true;
    users_.end_services();
    come_to_rest();
    judge_at_rest();

    begin("the deletion of everything");
    administrator_.dismantle();
    come_to_rest();
    check_nothing_is_left(world_.store);
  }

 private:
  void begin(std::string_view phase) { world_.journal.note("phase", phase); }

  void judge_at_rest() const {
    check_at_rest(world_.store);
    check_no_device_is_stranded(world_.store);
    check_holds(world_.store, berth_.lets_holds_lapse());
    observer_.check_at_rest();
  }

  // Left to chance alone, few edits would fall between two of Berth's writes to one object.
  void interfere(Ptr<Object> written) {
    world_.clock.later(world_.dice.skewed(500ms), [this, written = std::move(written)] {
      const Ptr<Object> object = world_.store.latest(*written);
      if (!world_.stormy || !object || object->deleted) return;
      world_.dice.percent(20) ? administrator_.meddle() : users_.meddle_with(*object);
    });
  }

  void storm() {
    begin("the storm");
    world_.stormy = true;
    Dice& dice = world_.dice;
    const int user_meddling = dice.one_of({0, 25, 45});
    const int admin_meddling = dice.one_of({0, 10, 25});
    for (int left = dice.between(15, 35); left > 0; --left) {
      if (world_.has_elastic_jobs) {
        for (int turn = 0; turn < 2; ++turn) {
          world_.clock.loop().advance(dice.skewed(5s));
          users_.rescale();
        }
      }
      world_.clock.loop().advance(dice.skewed(40s));
      const int roll = dice.between(1, 100);
      if (roll <= user_meddling) {
        users_.meddle();
      } else if (roll <= user_meddling + admin_meddling) {
        administrator_.meddle();
      } else {
        users_.submit();
      }
    }
    world_.clock.loop().advance(dice.up_to(40s));
  }

  void come_to_rest() {
    const Duration began = world_.clock.elapsed();
    for (;;) {
      const Duration now = world_.clock.elapsed();
      const Duration quiet_at = std::max({began, observer_.last_change, network_.last_idle_request()}) +
                                quiet_spell(world_.store) +
                                (berth_.lets_holds_lapse() ? time_for_holds_to_lapse(world_.store) : 0s);
      if (now >= quiet_at) return;
      require(now < began + longest_calm, "writes stop when nothing changes", "they have not in an hour");
      world_.clock.loop().advance(std::min(quiet_at - now, usual_quiet_spell));
    }
  }

  World& world_;
  Observer observer_;
  Network network_;
  std::array<std::unique_ptr<StandIn>, 6> stand_ins_;
  Administrator administrator_;
  Deployment berth_;
  Webhooks webhooks_;
  Users users_;
};

}  // namespace

Outcome run(std::uint32_t seed) {
  World world(seed);
  Outcome outcome;
  try {
    Run(world).play();
  } catch (const std::exception& error) {
    outcome.failure = error.what();
  }
  outcome.journal = world.journal.take_lines();
  outcome.writes = world.store.history().size();
  return outcome;
}

}  // namespace berth::simulation
