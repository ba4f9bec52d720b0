#include "test/simulation/berth/replica.h"

#include <set>

#include "controller/daemon/controllers.h"
#include "informers/informer.h"
#include "test/simulation/checks/violation.h"

namespace berth::simulation {
namespace {

// A process's share of the loop. What it has posted dies with it.
class ProcessLoop final : public client::EventLoop {
 public:
  explicit ProcessLoop(World& world) : world_(world) {}

  Instant now() const override { return world_.clock.loop().now(); }
  Time wall_time() const override { return world_.clock.loop().wall_time(); }
  std::unique_ptr<client::Operation> after(Duration delay, Task task) override {
    return world_.clock.loop().after(delay, std::move(task));
  }

  // In order, but with time for replies and watch events to slip in between, as they do between real threads.
  void post(Task task) override {
    const Duration elapsed = world_.clock.elapsed();
    last_turn_ = std::max(last_turn_, elapsed + world_.dice.skewed(10ms));
    world_.clock.later(last_turn_ - elapsed, [alive = std::weak_ptr(alive_), task = std::move(task)]() mutable {
      if (!alive.expired()) task();
    });
  }

 private:
  World& world_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  Duration last_turn_{};
};

// `run_scheduling_loop`, with timers in place of sleep.
class Cycles {
 public:
  Cycles(World& world, const config::SchedulerOptions& config) : world_(world), config_(config) {}

  void start(std::function<controller::CycleResult()> cycle) {
    cycle_ = std::move(cycle);
    wake();
  }

  void wake() {
    if (cycle_ && !std::exchange(awake_, true)) run_after(100us + world_.dice.skewed(20ms));
  }

 private:
  using Pace = controller::CycleResult::Pace;
  // Far more than a cluster of this size can need.
  static constexpr int most_busy_cycles = 2000;

  void run_after(Duration delay) {
    next_ = world_.clock.loop().after(delay, [this] { run(); });
  }

  void run() {
    awake_ = false;
    const controller::CycleResult result = cycle_();
    busy_cycles_ = result.pace == Pace::Idle && result.due_in.value_or(1s) > 0s ? 0 : busy_cycles_ + 1;
    require(busy_cycles_ < most_busy_cycles, "the scheduling loop comes to rest", "it has not in {} cycles",
            busy_cycles_);
    if (result.pace == Pace::KeepGoing) wake();
    if (awake_) return;
    std::optional<Duration> wait = result.due_in;
    if (result.pace == Pace::SlowDown) wait = std::min(wait.value_or(config_.max_backoff), config_.max_backoff);
    if (wait) run_after(*wait + 100us);
  }

  World& world_;
  const config::SchedulerOptions& config_;
  std::function<controller::CycleResult()> cycle_;
  std::unique_ptr<client::Operation> next_;
  bool awake_ = false;
  int busy_cycles_ = 0;
};

}  // namespace

class Replica::Parts final : public controller::EventSink {
 public:
  Parts(World& world, Network& network, const config::Configuration& config, const std::string& name,
        std::function<void()> crash)
      : world_(world),
        name_(name),
        loop_(world),
        api_(network.connect(name, std::move(crash))),
        informers_(loop_, *api_, reject_undecodable, world.dice.between(1, 1'000'000)),
        cycles_(world, config.scheduler),
        ctx_{loop_, *api_, informers_, *this, config, [this] { cycles_.wake(); }, nullptr, &elected_},
        controllers_(ctx_) {
    informers_.start([this, &config] {
      controllers_.start();
      webhooks = controllers_.webhooks(config);
      if (has_won_) stood_by_ ? take_over() : act();
    });
  }

  // As `controller::Manager` does.
  void lead() {
    has_won_ = true;
    version_at_election_ = world_.store.history().size();
    stood_by_ = world_.clock.elapsed() > born_;
    if (world_.marks_small_kinds)
      informers_.allow({controller::Controllers::marking().kinds, world_.dice.one_of<std::size_t>({1, 1, 4})});
    if (webhooks) take_over();
  }

  void record(controller::Event event) override {
    require_no_foreign_name(event.regarding.key.ns.str(), event.note);
    // The objects' own lines show what waits.
    const bool is_routine = event.reason == "Pending" || event.reason == "FailedScheduling";
    if (event.type != controller::Event::Type::Warning || is_routine || !elected_.is_set()) return;
    world_.journal.note(name_, fmt::format("warns {} {}: {}: {}", event.regarding.kind.name,
                                           event.regarding.key.string(), event.reason, event.note));
  }

  std::optional<lifecycle::WebhookRoutes> webhooks;

 private:
  static void reject_undecodable(const api::ObjectRef& object, std::string_view problem) {
    require(false, "Berth can read every object", "{}: {}", object.key.string(), problem);
  }

  void take_over() {
    informers_.catch_up([this] {
      controllers_.take_over();
      act();
    });
  }

  // Of the Workloads that nobody has changed since the election.
  void check_nothing_is_hidden() {
    const std::vector<Change>& history = world_.store.history();
    std::set<api::ObjectKey> seen;
    for (std::size_t version = history.size(); version > 0; --version) {
      const Change& change = history[version - 1];
      const api::ObjectKey key{change.object().key.ns, change.object().key.name};
      if (!change.is<Workload>() || !seen.insert(key).second || version > version_at_election_) continue;
      const auto known = controllers_.workloads().get(key);
      require(change.after ? known && known->meta.resource_version == std::to_string(version) : !known,
              "a new leader knows all that was written before its election", "it lacks version {} of Workload {}",
              version, key.string());
    }
  }

  void act() {
    check_nothing_is_hidden();
    world_.journal.note(name_, stood_by_ ? "takes over" : "starts to lead");
    elected_.set();
    cycles_.start([this] { return controllers_.cycle(); });
  }

  World& world_;
  std::string name_;
  ProcessLoop loop_;
  std::unique_ptr<client::ApiServer> api_;
  informers::InformerSet informers_;
  Cycles cycles_;
  controller::Elected elected_;
  controller::ControllerContext ctx_;
  controller::Controllers controllers_;

  Duration born_ = world_.clock.elapsed();
  bool stood_by_ = false;
  bool has_won_ = false;
  std::size_t version_at_election_ = 0;
};

Replica::Replica(World& world, Network& network, const config::Configuration& config, const std::string& name,
                 std::function<void()> crash)
    : parts_(std::make_unique<Parts>(world, network, config, name, std::move(crash))) {}

Replica::~Replica() = default;

void Replica::lead() { parts_->lead(); }

const lifecycle::WebhookRoutes* Replica::webhooks() const { return parts_->webhooks ? &*parts_->webhooks : nullptr; }

}  // namespace berth::simulation
