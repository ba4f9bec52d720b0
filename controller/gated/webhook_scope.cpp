#include "controller/gated/webhook_scope.h"

#include <nlohmann/json.hpp>

#include "controller/jobs/namespace_policy.h"
#include "controller/writes/calls.h"
#include "controller/writes/encode.h"

namespace berth::controller::gated {
namespace {

using nlohmann::json;

constexpr std::string_view webhook_name = "unlabelled-pods.berth.dev";

api::ObjectKey registration_key() { return {.name = "berth"}; }

// Every namespace has this label, so `Exists` selects them all and `DoesNotExist` none.
json selector_of(std::string_view op, const std::set<api::Name>& namespaces = {}) {
  json expression{{"key", "kubernetes.io/metadata.name"}, {"operator", op}};
  if (!namespaces.empty()) expression["values"] = namespaces;
  return {{"matchExpressions", json::array({expression})}};
}

}  // namespace

WebhookScope::Registration WebhookScope::Registration::decode(api::Json json) {
  Registration registration{.meta = api::decode_meta(json)};
  for (const api::Json webhook : json["webhooks"].items()) {
    if (webhook["name"].text() != webhook_name) continue;
    registration.scope = api::decode_selector(webhook["namespaceSelector"]).value_or(api::LabelSelector{});
  }
  return registration;
}

WebhookScope::WebhookScope(Runtime& runtime, QueueFeed& feed)
    : runtime_(runtime),
      registrations_(runtime.informers, {.field_selector = "metadata.name=" + registration_key().name.string()}),
      reconciler_(runtime, "webhook scope", 1, [this](const api::ObjectKey& key) { return reconcile(key); }) {
  registrations_.on_change(
      [this](const auto& /*before*/, const auto& /*after*/) { reconciler_.add(registration_key()); });
  feed.local_queues.on_change([this](const auto& before, const auto& after) {
    const api::ObjectKey& key = (after ? after : before)->meta.key;
    if (key.name != default_queue_name || (before && after)) return;
    if (after) with_default_queue_.insert(key.ns);
    if (before) with_default_queue_.erase(key.ns);
    reconciler_.add(registration_key());
  });
}

Step WebhookScope::reconcile(const api::ObjectKey& key) const {
  const auto registration = registrations_.get(key);
  if (!registration || !registration->scope) return {};
  json selector = selector_of("DoesNotExist");
  if (runtime_.config.has_framework("pod") && runtime_.config.manage_jobs_without_queue_name) {
    selector = selector_of("Exists");
  } else if (runtime_.config.has_framework("pod") && !with_default_queue_.empty()) {
    selector = selector_of("In", with_default_queue_);
  }
  api::JsonParser parser;
  if (api::decode_selector(parser.parse(to_body(selector))) == registration->scope) return {};
  selector["matchLabels"] = nullptr;
  const json webhook{{"name", webhook_name}, {"namespaceSelector", std::move(selector)}};
  Call call = merge_call(Registration::kind, registration->meta, {{"webhooks", json::array({webhook})}});
  call.request.content_type = client::content_type::strategic_merge_patch;
  call.request.urgency = client::Urgency::Binding;
  return {.call = std::move(call)};
}

}  // namespace berth::controller::gated
