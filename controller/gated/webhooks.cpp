#include "controller/gated/webhooks.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kueue/pod_keys.h"
#include "controller/gated/webhook_parts.h"
#include "controller/jobs/not_queued.h"
#include "controller/jobs/pod_edits.h"
#include "controller/validation/validate.h"
#include "controller/writes/calls.h"

namespace berth::controller::gated {
namespace {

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

// `object` is a copy of the review's.
json mutated(json object, const Review& review, const Surroundings& around, const config::Configuration& config) {
  const api::ParentType* type = api::parent_type::of_kind(review.kind);
  // The label says that a pod runs only under a Workload. One that has it from a copied manifest may not be gated.
  if (type == nullptr && review.object["metadata"]["labels"][api::label::managed.str()].text() == "true") {
    object["metadata"]["labels"].erase(api::label::managed.str());
  }
  if (why_unqueued(review, around, config).empty()) {
    type == nullptr ? gate_pod(object, review, around, config) : mark_parent(object, *type, review, around, config);
  }
  return object;
}

// Whether a pod has the gate, or a parent's pods will have it.
bool is_held(const api::ParentType* type, Json object) {
  if (type != nullptr) return !suspending_parent(main_template(*type, object)).empty();
  const auto gates = object["spec"]["schedulingGates"].list([](Json gate) { return gate["name"].name(); });
  return std::ranges::count(gates, api::admission_gate) > 0;
}

bool has_slipped_past(const Review& review, const Surroundings& around, const config::Configuration& config) {
  const api::ParentType* type = api::parent_type::of_kind(review.kind);
  if (type == nullptr && review.old_object) return false;
  if (is_held(type, review.object)) return false;
  if (type == nullptr && has_managed_label(review.object)) return true;
  JsonParser parser;
  return is_held(type, parser.parse(to_body(mutated(json::parse(review.object.dump()), review, around, config))));
}

}  // namespace

std::string_view suspending_parent(Json pod) {
  return pod["metadata"]["annotations"][api::annotation::suspending_parent.str()].text();
}

bool enter_queue(json& object, const Review& review, const Surroundings& around, const config::Configuration& config) {
  if (around.has_queued_ancestor) return false;
  if (!queue_of(review.object).empty()) return true;
  if (around.belongs_to_job) return false;
  if (around.terms.has_default_queue)
    object["metadata"]["labels"][api::label::queue_name.str()] = default_queue_name.str();
  return around.terms.queues_unlabelled(config);
}

Surroundings surroundings_of(const Review& review, const NamespacePolicy& namespaces, const Ancestry& ancestry,
                             const ReservingWorkloads& workloads) {
  Surroundings around{.terms = namespaces.terms_of(review.key.ns)};
  // Tracing a parent's pod would have every ReplicaSet listed, only to find the parent.
  if (!suspending_parent(review.object).empty()) return around;
  api::ObjectMeta meta = api::decode_meta(review.object);
  meta.key.ns = review.key.ns;
  const Ancestry::Lineage lineage = ancestry.trace(meta, review.kind);
  if (const api::ParentType* type = api::parent_type::of_kind(review.kind)) {
    const api::ObjectKey named = workload_named_by(main_template(*type, review.object), meta.key.ns);
    around.names_a_reserving_workload = !lineage.is_uncounted && workloads.find(named) != nullptr;
  } else if (lineage.standing == Ancestry::Standing::Admitted && lineage.is_queued_parent) {
    // An admitted job's own pods name its Workload, and are told by that.
    return around;
  }
  around.belongs_to_job = ancestry.belongs_to_job(meta, review.kind);
  around.has_queued_ancestor = lineage.has_queued_ancestor();
  return around;
}

Verdict mutate(const Review& review, const Surroundings& around, const config::Configuration& config) {
  const json given = json::parse(review.object.dump());
  const json object = mutated(given, review, around, config);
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
  Verdict verdict{.problems = type == nullptr ? pod_problems(review) : parent_problems(*type, review, around)};
  if (verdict.problems.empty() && has_slipped_past(review, around, config)) {
    verdict.problems.push_back(type == nullptr ? unheld_problem("spec.schedulingGates", review.kind, "gated")
                                               : unheld_problem("spec", review.kind, "marked to have its pods gated"));
  }
  for (std::string& problem : admission_gate_problems(review)) verdict.problems.push_back(std::move(problem));
  if (review.object["metadata"]["annotations"]["kueue.x-k8s.io/elastic-job"].text("false") != "false") {
    verdict.warnings.emplace_back("annotation kueue.x-k8s.io/elastic-job is not supported: it has no effect");
  }
  return verdict;
}

}  // namespace berth::controller::gated
