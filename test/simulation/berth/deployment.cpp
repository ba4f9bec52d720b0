#include "test/simulation/berth/deployment.h"

#include "config/load.h"
#include "test/simulation/berth/replica.h"
#include "test/simulation/fill.h"
#include "test/simulation/server/patches.h"

namespace berth::simulation {
namespace {

// Its timeouts are short enough to run out within a run.
config::Configuration draw_configuration(World& world) {
  Dice& dice = world.dice;
  std::string file = R"({"apiVersion": "berth.dev/v1", "kind": "Configuration", )"
                     R"("integrations": {"frameworks": ["batch/job", "pod"]})";
  const int replan_timeout = dice.one_of({10, 60});
  file +=
      fill(R"(, "scheduler": {"replanTimeout": "$s", "reserveAfter": "$s"})", replan_timeout, dice.one_of({20, 90}));
  if (dice.percent(30)) file += R"(, "fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare"]})";
  if (dice.percent(30)) file += R"(, "objectRetentionPolicies": {"workloads": {"afterFinished": "20s"}})";
  if (dice.percent(30)) {
    file += R"(, "waitForPodsReady": {"timeout": "45s", "blockAdmission": false, )"
            R"("requeuingStrategy": {"backoffBaseSeconds": 5, "backoffLimitCount": 2}})";
  }
  world.journal.note("config", file += "}");
  auto loaded = config::load_text(file, "the drawn Configuration");
  if (!loaded) throw std::logic_error(loaded.error());
  return std::move(loaded->configuration);
}

controller::Verdict ask(const controller::Webhook& webhook, const Key& key, std::string_view object,
                        std::string_view old) {
  using Operation = controller::Review::Operation;
  api::JsonParser parser;
  api::JsonParser old_parser;
  const api::Json json = parser.parse(object);
  return webhook({.operation = old.empty() ? Operation::Create : Operation::Update,
                  .kind = json["kind"].text(),
                  .user = "user",
                  .key = {key.ns, key.name},
                  .object = json,
                  .old_object = old.empty() ? api::Json() : old_parser.parse(old)});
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

std::optional<std::string> Deployment::review(const Key& key, std::string object, std::string_view old) const {
  const controller::WebhookRoutes* routes = leader_ ? leader_->webhooks() : nullptr;
  if (routes == nullptr && standby_) routes = standby_->webhooks();
  if (routes == nullptr) return std::nullopt;
  const std::string_view kinds = key.resource == Job::resource ? "job" : "pods";
  if (old.empty()) {
    const controller::Verdict mutation = ask(routes->at(fill("/mutate-$", kinds)), key, object, old);
    if (!mutation.patch.empty()) object = with_json_patch(object, mutation.patch);
  }
  const controller::Verdict validation = ask(routes->at(fill("/validate-$", kinds)), key, object, old);
  for (const std::string& problem : validation.problems) {
    world_.journal.note("webhook", fill("refuses $: $", key.string(), problem));
  }
  return validation.problems.empty() ? std::optional(std::move(object)) : std::nullopt;
}

}  // namespace berth::simulation
