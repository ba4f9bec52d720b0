#include "test/simulation/berth/webhooks.h"

#include <nlohmann/json.hpp>

#include "api/labels.h"
#include "test/simulation/berth/manifests.h"
#include "test/simulation/fill.h"
#include "test/simulation/server/patches.h"

namespace berth::simulation {
namespace {

bool lists(Json list, std::string_view value) {
  for (const Json item : list.items()) {
    if (item.text() == value) return true;
  }
  return false;
}

bool selects(Json selector, const api::Labels& labels) {
  return !selector || api::decode_selector(selector)->matches(labels);
}

api::Labels labels_of(std::string_view object) {
  static JsonParser parser;
  return api::decode_labels(parser.parse(object)["metadata"]["labels"]);
}

// There is no CEL here. Any other condition holds for the model's writes, or only spares Berth a needless call.
bool holds(std::string_view condition, const api::Labels& labels) {
  if (condition == "queued-and-not-part-of-an-admitted-job") return labels.find(queue_label) != nullptr;
  return condition != "may-need-a-warning" && condition != "edits-to-its-workload-or-pod-set";
}

}  // namespace

struct Webhooks::Write {
  bool has_rule_in(Json webhook) const {
    const std::string resource = subresource.empty() ? key.resource : fill("$/$", key.resource, subresource);
    for (const Json rule : webhook["rules"].items()) {
      if (lists(rule["resources"], resource) && lists(rule["operations"], old.empty() ? "CREATE" : "UPDATE"))
        return true;
    }
    return false;
  }

  bool meets(Json webhook, const Object& ns) const {
    if (!has_rule_in(webhook) || !selects(webhook["namespaceSelector"], labels_of(ns.text))) return false;
    const api::Labels labels = labels_of(object);
    for (const Json condition : webhook["matchConditions"].items()) {
      if (!holds(condition["name"].text(), labels)) return false;
    }
    return selects(webhook["objectSelector"], labels);
  }

  Key key;
  std::string object;
  // Empty for a new object.
  std::string_view old;
  std::string_view subresource;
};

Webhooks::Webhooks(World& world, const Deployment& berth) : world_(world), berth_(berth) {
  for (const std::string& configuration : shipped_webhook_configurations()) world.store.create("admin", configuration);
}

void Webhooks::create(Actor actor, const Key& key, const std::string& object) const {
  nlohmann::json admitted = nlohmann::json::parse(object);
  if (key.resource == Pod::resource) world_.store.resolve_priority(admitted);
  Write write{.key = key, .object = admitted.dump()};
  if (review(write)) world_.store.create(actor, write.object);
}

// No mutating webhook meets an edit to a Job or a pod.
void Webhooks::patch(Actor actor, const Object& object, const Patch& patch, std::string_view subresource) const {
  const auto apply = patch.type == client::content_type::json_patch ? with_json_patch : with_merge_patch;
  Write write{object.key, apply(object.text, patch.body), object.text, subresource};
  if (review(write)) world_.store.patch(actor, object.key, patch);
}

bool Webhooks::review(Write& write) const {
  const Ptr<Object> ns = world_.store.find({"namespaces", "", write.key.ns});
  if (!ns) return false;
  JsonParser parser;
  for (const auto* kind : {"mutatingwebhookconfigurations", "validatingwebhookconfigurations"}) {
    for (const Ptr<Object>& configuration : world_.store.all(kind)) {
      for (const Json webhook : parser.parse(configuration->text)["webhooks"].items()) {
        if (write.meets(webhook, *ns) && !call(webhook, write)) return false;
      }
    }
  }
  return true;
}

bool Webhooks::call(Json webhook, Write& write) const {
  const lifecycle::WebhookRoutes* routes = berth_.webhooks();
  if (routes == nullptr) return webhook["failurePolicy"].text() == "Ignore";

  using Operation = lifecycle::AdmissionRequest::Operation;
  JsonParser parser;
  JsonParser old_parser;
  const Json object = parser.parse(write.object);
  const lifecycle::AdmissionResponse verdict = routes->at(webhook["clientConfig"]["service"]["path"].string())(
      {.operation = write.old.empty() ? Operation::Create : Operation::Update,
       .kind = object["kind"].text(),
       .subresource = write.subresource,
       .user = "user",
       .key = {write.key.ns, write.key.name},
       .object = object,
       .old_object = write.old.empty() ? Json() : old_parser.parse(write.old)});
  for (const std::string& problem : verdict.problems)
    world_.journal.note("webhook", fill("refuses $: $", write.key.string(), problem));
  if (!verdict.patch.empty()) write.object = with_json_patch(write.object, verdict.patch);
  return verdict.problems.empty();
}

}  // namespace berth::simulation
