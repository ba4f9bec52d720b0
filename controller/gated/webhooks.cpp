#include "controller/gated/webhooks.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kueue/pod_keys.h"
#include "controller/gated/webhook_parts.h"
#include "controller/jobs/not_queued.h"
#include "controller/validation/validate.h"
#include "controller/writes/calls.h"

namespace berth::controller::gated {
namespace {

using api::Json;
using nlohmann::json;

std::string_view queue_of(Json object) { return object["metadata"]["labels"][api::label::queue_name.str()].text(); }

bool has_managed_label(Json object) {
  return static_cast<bool>(object["metadata"]["labels"][api::label::managed.str()]);
}

// Empty if objects like this one are queued here.
std::string why_unqueued(const Review& review, const Surroundings& around, const config::Configuration& config) {
  const api::ParentType* type = review.kind == api::Pod::kind.name
                                    ? api::parent_type::of_framework(suspending_parent(review.object))
                                    : api::parent_type::of_kind(review.kind);
  const std::string_view framework = type == nullptr ? "pod" : type->framework;
  if (!config.has_framework(framework)) return lacking_framework(framework);
  if (around.terms.managed) return {};
  return fmt::format("managedJobsNamespaceSelector leaves out namespace {}", review.key.ns.str());
}

}  // namespace

std::string_view suspending_parent(Json pod) {
  return pod["metadata"]["annotations"][api::annotation::suspending_parent.str()].text();
}

bool runs_under_admission(Json object, Json pod) {
  return api::decode_meta(object).controller && pod["metadata"]["annotations"][api::annotation::workload.str()];
}

bool enter_queue(json& object, const Review& review, const Surroundings& around, const config::Configuration& config) {
  if (around.has_queued_ancestor) return false;
  if (!queue_of(review.object).empty()) return true;
  if (around.belongs_to_job) return false;
  if (around.terms.has_default_queue)
    object["metadata"]["labels"][api::label::queue_name.str()] = default_queue_name.str();
  return around.terms.has_default_queue || config.manage_jobs_without_queue_name;
}

Surroundings surroundings_of(const Review& review, const NamespacePolicy& namespaces, const Ancestry& ancestry) {
  Surroundings around{.terms = namespaces.terms_of(review.key.ns)};
  // Tracing a parent's pod would have every ReplicaSet listed, only to find the parent.
  if (!suspending_parent(review.object).empty()) return around;
  api::ObjectMeta meta = api::decode_meta(review.object);
  meta.key.ns = review.key.ns;
  around.belongs_to_job = ancestry.belongs_to_job(meta);
  around.has_queued_ancestor = ancestry.trace(meta).has_queued_ancestor();
  return around;
}

Verdict mutate(const Review& review, const Surroundings& around, const config::Configuration& config) {
  const json given = json::parse(review.object.dump());
  json object = given;
  const api::ParentType* type = api::parent_type::of_kind(review.kind);
  // The label says that a pod runs only under a Workload. One that has it from a copied manifest may not be gated.
  if (type == nullptr && review.object["metadata"]["labels"][api::label::managed.str()].text() == "true") {
    object["metadata"]["labels"].erase(api::label::managed.str());
  }
  if (why_unqueued(review, around, config).empty()) {
    type == nullptr ? gate_pod(object, review, around, config) : mark_parent(object, *type, review, around, config);
  }
  return {.patch = object == given ? "" : to_body(json::diff(given, object))};
}

Verdict validate(const Review& review, const Surroundings& around, const config::Configuration& config) {
  const api::ParentType* type = api::parent_type::of_kind(review.kind);
  const bool gated = type == nullptr && (has_managed_label(review.object) || has_managed_label(review.old_object));
  if (!gated && around.has_queued_ancestor) return {};
  if (const std::string why = why_unqueued(review, around, config); !gated && !why.empty()) {
    if (queue_of(review.object).empty()) return {};
    return {.warnings = {outside_quota_warning(why, review.kind)}};
  }
  Verdict verdict{.problems = type == nullptr ? pod_problems(review) : parent_problems(*type, review)};
  for (std::string& problem : admission_gate_problems(review)) verdict.problems.push_back(std::move(problem));
  if (review.object["metadata"]["annotations"]["kueue.x-k8s.io/elastic-job"].text("false") != "false") {
    verdict.warnings.emplace_back("annotation kueue.x-k8s.io/elastic-job is not supported: it has no effect");
  }
  return verdict;
}

}  // namespace berth::controller::gated
