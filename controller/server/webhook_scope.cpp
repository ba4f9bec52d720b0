#include "controller/server/webhook_scope.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/core/pod.h"
#include "api/kinds/job_kind.h"
#include "api/kueue/encode.h"
#include "api/kueue/pod_parent.h"
#include "config/integrations.h"
#include "controller/framework/api_call.h"

namespace berth::controller {
namespace {

using nlohmann::json;
using Operator = api::Requirement::Operator;

constexpr std::string_view jobs_webhook = "unlabelled-jobs.berth.dev";
constexpr std::string_view pods_webhook = "unlabelled-pods.berth.dev";

api::ObjectKey registration_key() { return {.name = "berth"}; }

std::pair<std::string, std::string> resource_of(const api::Kind& kind) {
  return {std::string(api::group_of(kind.api_version)), std::string(kind.plural)};
}

json encode_selector(const api::LabelSelector& selector) {
  return {{"matchLabels", nullptr}, {"matchExpressions", selector.requirements}};
}

json encode_rules(std::span<const api::Kind> kinds) {
  json rules = json::array();
  for (const api::Kind& kind : kinds) {
    const std::string_view group = api::group_of(kind.api_version);
    rules.push_back({{"apiGroups", json::array({group})},
                     {"apiVersions", json::array({kind.api_version.substr(group.empty() ? 0 : group.size() + 1)})},
                     {"resources", json::array({kind.plural})},
                     {"operations", json::array({"CREATE"})}});
  }
  return rules;
}

bool has_all(const api::LabelSelector& selector, const api::LabelSelector& wanted) {
  return std::ranges::all_of(wanted.requirements, [&](const api::Requirement& each) {
    return std::ranges::count(selector.requirements, each) > 0;
  });
}

}  // namespace

WebhookScope::Registration WebhookScope::Registration::decode(Json json) {
  Registration registration{.meta = api::decode_meta(json)};
  for (const Json webhook : json["webhooks"].items()) {
    Selection& scope = registration.scopes[webhook["name"].string()];
    scope.namespaces = api::decode_selector(webhook["namespaceSelector"]).value_or(api::LabelSelector{});
    for (const Json rule : webhook["rules"].items()) {
      for (const Json group : rule["apiGroups"].items()) {
        for (const Json plural : rule["resources"].items()) scope.resources.emplace(group.text(), plural.text());
      }
    }
  }
  return registration;
}

WebhookScope::WebhookScope(ControllerContext& ctx, NamespacePolicy& namespaces)
    : ctx_(ctx),
      namespaces_(namespaces),
      mutating_(ctx.informers, {.field_selector = "metadata.name=" + registration_key().name.string(),
                                .kind = api::mutating_webhooks}),
      validating_(ctx.informers, {.field_selector = "metadata.name=" + registration_key().name.string(),
                                  .kind = api::validating_webhooks}),
      reconciler_(ctx, "webhook scope", 1, [this](const api::ObjectKey& /*key*/) { return reconcile(); }) {
  for (Registrations* each : {&mutating_, &validating_})
    each->on_change([this](const auto& /*before*/, const auto& /*after*/) { reconciler_.add(registration_key()); });
  namespaces.on_change([this](const Name& /*ns*/) { reconciler_.add(registration_key()); });
}

// A webhook without rules has never been in force, so what it did not meet came before Berth queued its kind.
void WebhookScope::find_gaps() {
  const std::optional<Selection> scope =
      stored(validating_, ctx_.config.has_framework("pod") ? pods_webhook : jobs_webhook);
  if (!scope || scope->resources.empty() || scope->namespaces.requirements.empty()) return;
  const api::Requirement& by_name = scope->namespaces.requirements.front();
  for (const Name& ns : namespaces_.with_default_queue()) {
    if (!by_name.matches(cache::implied_labels(ns))) namespaces_.note_gap(ns);
  }
}

std::optional<WebhookScope::Selection> WebhookScope::stored(const Registrations& registrations,
                                                            std::string_view webhook) {
  const auto registration = registrations.get(registration_key());
  if (!registration) return std::nullopt;
  const auto found = registration->scopes.find(webhook);
  return found == registration->scopes.end() ? std::nullopt : std::optional(found->second);
}

// Every namespace has the label with its name, so `Exists` selects them all and `DoesNotExist` none.
api::LabelSelector WebhookScope::queueing_namespaces(bool any) const {
  api::Requirement by_name{.key = "kubernetes.io/metadata.name", .op = Operator::DoesNotExist};
  if (any && ctx_.config.manage_jobs_without_queue_name) {
    by_name.op = Operator::Exists;
  } else if (any) {
    by_name.values = namespaces_.with_default_queue();
    if (!by_name.values.empty()) by_name.op = Operator::In;
  }
  api::LabelSelector selector = ctx_.config.managed_namespaces;
  selector.requirements.insert(selector.requirements.begin(), std::move(by_name));
  return selector;
}

// An in-house kind that meets no mutating webhook is suspended only afterwards, and must not be refused for that.
std::vector<api::Kind> WebhookScope::job_kinds() const {
  const Selection mutated = stored(mutating_, jobs_webhook).value_or(Selection{});
  std::vector<api::Kind> kinds;
  for (const api::JobKind* kind : config::described_kinds(ctx_.config)) {
    if (ctx_.config.has_framework(kind->framework()) && mutated.resources.contains(resource_of(kind->kind())))
      kinds.push_back(kind->kind());
  }
  return kinds;
}

std::vector<api::Kind> WebhookScope::pod_kinds() const {
  std::vector<api::Kind> kinds;
  if (ctx_.config.has_framework("pod")) kinds.push_back(api::Pod::kind);
  for (const api::ParentType* type : api::parent_type::all) {
    if (ctx_.config.has_framework(type->framework)) kinds.push_back(type->kind);
  }
  return kinds;
}

std::optional<ApiCall> WebhookScope::write(const api::Kind& kind, const Registrations& registrations,
                                           std::string_view webhook, const api::LabelSelector& namespaces,
                                           const std::optional<std::vector<api::Kind>>& kinds) {
  const std::optional<Selection> scope = stored(registrations, webhook);
  if (!scope) return std::nullopt;
  json patch{{"name", webhook}};
  if (kinds) {
    decltype(Selection::resources) resources;
    for (const api::Kind& each : *kinds) resources.insert(resource_of(each));
    if (resources != scope->resources) patch["rules"] = encode_rules(*kinds);
  }
  // A provider may add to the selector. It would add again whatever was taken out, so that is done only once.
  api::LabelSelector& written = written_[{kind.name, webhook}];
  if (scope->namespaces == namespaces) written = namespaces;
  if (written != namespaces || !has_all(scope->namespaces, namespaces))
    patch["namespaceSelector"] = encode_selector(namespaces);
  if (patch.size() == 1) return std::nullopt;

  ApiCall call = merge_call(kind, registrations.get(registration_key())->meta, {{"webhooks", json::array({patch})}});
  call.request.content_type = client::content_type::strategic_merge_patch;
  call.request.urgency = client::Urgency::Binding;
  call.then = [&written, namespaces](const client::Response& response) {
    if (response.outcome() == client::Outcome::Done) written = namespaces;
  };
  return call;
}

// The mutating webhook goes first, since the validating one refuses a pod that it has not gated.
ReconcileResult WebhookScope::reconcile() {
  const api::LabelSelector for_pods = queueing_namespaces(ctx_.config.has_framework("pod"));
  return {.call = write(api::mutating_webhooks, mutating_, pods_webhook, for_pods, std::nullopt)
                      .or_else([&] {
                        return write(api::validating_webhooks, validating_, pods_webhook, for_pods, pod_kinds());
                      })
                      .or_else([&] {
                        return write(api::validating_webhooks, validating_, jobs_webhook, queueing_namespaces(true),
                                     job_kinds());
                      })};
}

}  // namespace berth::controller
