#include "test/simulation/berth/deployment.h"

#include "config/load.h"
#include "test/simulation/berth/replica.h"
#include "test/simulation/fill.h"

namespace berth::simulation {
namespace {

// Its timeouts are short enough to run out within a run.
config::Configuration draw_configuration(World& world) {
  Dice& dice = world.dice;
  std::string file = R"({"apiVersion": "berth.dev/v1", "kind": "Configuration", )"
                     R"("integrations": {"frameworks": ["batch/job", "pod"]})";
  const int replan_timeout = dice.one_of({10, 60});
  const int reserve_after = dice.one_of({20, 90});
  file += fill(R"(, "scheduler": {"replanTimeout": "$s", "reserveAfter": "$s", "holdTimeout": "$"})", replan_timeout,
               reserve_after, dice.percent(60) ? format_duration(Deployment::short_hold_timeout) : "6h");
  if (dice.percent(35)) {
    file += fill(R"(, "fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare"$]})",
                 dice.percent(50) ? R"(, "LessThanInitialShare")" : "");
  }
  if (dice.percent(35))
    file += R"(, "admissionFairSharing": {"usageHalfLifeTime": "1h", "usageSamplingInterval": "1m"})";
  if (dice.percent(30)) file += R"(, "objectRetentionPolicies": {"workloads": {"afterFinished": "20s"}})";
  if (dice.percent(30)) {
    file += R"(, "waitForPodsReady": {"timeout": "45s", "blockAdmission": false, )"
            R"("requeuingStrategy": {"backoffBaseSeconds": 5, "backoffLimitCount": 2}})";
  }
  if (world.has_devices)
    file += R"(, "resources": {"deviceClassMappings": [{"name": "example.com/gpu", "deviceClassNames": ["gpu"]}]})";
  world.journal.note("config", file += "}");
  auto loaded = config::load_text(file, "the drawn Configuration");
  if (!loaded) throw std::logic_error(loaded.error());
  return std::move(loaded->configuration);
}

}  // namespace

Deployment::Deployment(World& world, Network& network)
    : world_(world), network_(network), config_(std::make_unique<config::Configuration>(draw_configuration(world))) {
  if (world.dice.percent(50)) standby_ = launch();
  elect();
}

Deployment::~Deployment() = default;

std::unique_ptr<Replica> Deployment::launch() {
  return std::make_unique<Replica>(world_, network_, *config_, fill("berth#$", ++launched_),
                                   [this] { world_.clock.later({}, [this] { kill_leader(); }); });
}

void Deployment::elect() {
  leader_ = standby_ ? std::exchange(standby_, launch()) : launch();
  leader_->lead();
}

void Deployment::kill_leader() {
  if (!leader_) return;
  world_.journal.note("fault", "the leader is killed");
  leader_.reset();
  world_.clock.later(Network::afterlife + 1ms + world_.dice.skewed(30s), [this] { elect(); });
}

const lifecycle::WebhookRoutes* Deployment::webhooks() const {
  const lifecycle::WebhookRoutes* routes = leader_ ? leader_->webhooks() : nullptr;
  return routes == nullptr && standby_ ? standby_->webhooks() : routes;
}

bool Deployment::lets_holds_lapse() const { return config_->scheduler.hold_timeout == short_hold_timeout; }

}  // namespace berth::simulation
