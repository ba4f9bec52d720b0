#include "test/simulation/run.h"

#include "test/simulation/checks/causes.h"
#include "test/simulation/checks/liveness.h"
#include "test/simulation/checks/safety.h"
#include "test/simulation/checks/violation.h"
#include "test/simulation/cluster/users.h"

namespace berth::simulation {
namespace {

// Longer than any pod's run, backoff or timeout, but shorter than the five minutes after which Berth tries every
// waiting pod again, which would hide a wake-up that was lost.
constexpr api::Duration usual_quiet_spell = 130s;
constexpr api::Duration longest_calm = 1h;

// Berth waits ten minutes for an evicted group's pods to be replaced, before it takes the group to be abandoned.
api::Duration quiet_spell(const Store& store) {
  const bool awaits_pods = std::ranges::any_of(store.all<Workload>(), [](const Ptr<Workload>& workload) {
    return workload->active && workload->is("WaitingForReplacementPods") && !workload->is("Finished");
  });
  return awaits_pods ? usual_quiet_spell + 10min : usual_quiet_spell;
}

std::string describe(const Change& change) {
  const Object& object = change.object();
  if (!change.after) return fmt::format("{} is gone", object.key.string());
  return fmt::format("{}{}{}: {}", change.before ? "" : "new ", object.key.string(), object.deleted ? " (deleted)" : "",
                     object.summary());
}

// The journal comes first, so that it ends with the change that breaks a rule.
class Observer {
 public:
  explicit Observer(World& world) : safety_(world.store), causes_(world.store, world.clock) {
    world.store.on_change([this, &world](const Change& change) {
      world.journal.note(change.actor, describe(change));
      last_change = world.clock.elapsed();
      safety_.check(change);
      causes_.check(change);
    });
  }

  api::Duration last_change{};

 private:
  Safety safety_;
  Causes causes_;
};

class Run {
 public:
  explicit Run(World& world)
      : world_(world),
        observer_(world),
        network_(world, Faults::draw(world.dice)),
        stand_ins_{make_job_controller(world), make_kubelet(world), make_garbage_collector(world),
                   make_default_scheduler(world), make_check_controller(world)},
        administrator_(world),
        berth_(world, network_),
        users_(world, berth_, administrator_) {
    world.store.on_change([this, chance = world.dice.one_of({0, 2, 6})](const Change& change) {
      if (change.is_berths() && change.after && world_.mishap(chance)) interfere(change.after);
    });
  }

  void play() {
    storm();

    begin("the calm");
    world_.stormy = false;
    administrator_.restore();
    users_.relent();
    come_to_rest();
    check_at_rest(world_.store);

    begin("the end of all work");
    world_.closing = true;
    come_to_rest();
    check_at_rest(world_.store);

    begin("the deletion of everything");
    administrator_.dismantle();
    come_to_rest();
    check_nothing_is_left(world_.store);
  }

 private:
  void begin(std::string_view phase) { world_.journal.note("phase", phase); }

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
    const api::Duration began = world_.clock.elapsed();
    for (;;) {
      const api::Duration now = world_.clock.elapsed();
      const api::Duration quiet_at =
          std::max({began, observer_.last_change, network_.last_request()}) + quiet_spell(world_.store);
      if (now >= quiet_at) return;
      require(now < began + longest_calm, "writes stop when nothing changes", "they have not in an hour");
      world_.clock.loop().advance(std::min(quiet_at - now, usual_quiet_spell));
    }
  }

  World& world_;
  Observer observer_;
  Network network_;
  std::array<std::unique_ptr<StandIn>, 5> stand_ins_;
  Administrator administrator_;
  Deployment berth_;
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
