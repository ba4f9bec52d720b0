// Input: an AdmissionReview. It goes to the mutating and the validating webhook of its kind.

#include "lifecycle/webhooks/admission.h"

#include <nlohmann/json.hpp>

#include "api/kinds/built_in.h"
#include "client/tls.h"
#include "config/load.h"
#include "controller/server/admission_review.h"
#include "lifecycle/webhooks/gated_webhooks.h"
#include "lifecycle/webhooks/job_webhooks.h"
#include "lifecycle/webhooks/queue_webhooks.h"
#include "test/fuzz/target.h"

namespace berth::fuzz {
namespace {

using lifecycle::AdmissionRequest;
using lifecycle::AdmissionResponse;
using nlohmann::json;

const config::Configuration& with_every_kind() {
  static const config::Configuration configuration = [] {
    config::Configuration all = config::defaults().configuration;
    all.frameworks = {"pod"};
    for (const api::ParentType* type : api::parent_type::all) all.frameworks.emplace_back(type->framework);
    for (const api::JobKind& kind : api::built_in_kinds()) all.frameworks.push_back(kind.framework());
    return all;
  }();
  return configuration;
}

// The namespace's name stands in for what the daemon knows of the cluster.
template <typename Setting>
Setting setting_for(const AdmissionRequest& review) {
  const std::string_view ns = review.key.ns.str();
  return {.ns = {.managed = ns != "kube-system", .has_default_queue = ns == "default"},
          .belongs_to_job = api::decode_meta(review.object).controller && ns == "jobs"};
}

bool is_pod_kind(std::string_view kind) { return kind == "Pod" || api::parent_type::of_kind(kind) != nullptr; }

bool is_queue_kind(const AdmissionRequest& review) { return review.object["apiVersion"].text().starts_with("kueue"); }

AdmissionResponse mutate(const AdmissionRequest& review) {
  if (is_queue_kind(review)) return lifecycle::protect_queue_object(review);
  if (is_pod_kind(review.kind))
    return lifecycle::mutate_gated(review, setting_for<lifecycle::WebhookContext>(review), with_every_kind());
  return lifecycle::mutate_job(review, setting_for<lifecycle::WebhookContext>(review), with_every_kind());
}

AdmissionResponse validate(const AdmissionRequest& review) {
  if (is_queue_kind(review)) return lifecycle::validate_queue_object(review);
  if (is_pod_kind(review.kind))
    return lifecycle::validate_gated(review, setting_for<lifecycle::WebhookContext>(review), with_every_kind());
  return lifecycle::validate_job(review, setting_for<lifecycle::WebhookContext>(review), with_every_kind());
}

// Returns the patch, if the answer has one, and leaves in `object` what the webhook saw.
std::optional<json> check_answer(AdmissionResponse (*webhook)(const AdmissionRequest&), std::string_view request,
                                 std::string& object) {
  const auto text = unless_refused<DecodeError>([&] {
    return controller::answer_review(
        [&](const AdmissionRequest& review) {
          object = review.object.dump();
          return webhook(review);
        },
        request);
  });
  if (!text) return std::nullopt;
  JsonParser parser;
  const Json response = parser.parse(*text)["response"];
  require(!response["uid"].text().empty(), "an answer names its request", *text);
  require(response["allowed"].boolean() == response["status"]["message"].text().empty(), "a denial says why", *text);
  if (!response["patch"]) return std::nullopt;
  return json::parse(client::decode_base64(response["patch"].text()).value());
}

}  // namespace

void check(std::string_view input) {
  std::string object;
  require(!check_answer(validate, input, object), "a validating webhook patches nothing");
  const std::optional<json> patch = check_answer(mutate, input, object);
  if (!patch) return;
  // The API server always sends metadata, and never a key twice.
  const json given = json::parse(object);
  JsonParser parser;
  const std::size_t hash = parser.parse(object).hash();
  const Json once = parser.parse(given.dump());
  if (once.hash() != hash || !once["metadata"]) return;
  require(given.patch(*patch).is_object(), "a patch applies to the object", patch->dump());
}

}  // namespace berth::fuzz
