#include "lifecycle/webhooks/gated_webhooks.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kueue/encode.h"
#include "lifecycle/webhooks/pod_edits.h"
#include "lifecycle/webhooks/queue_webhooks.h"
#include "lifecycle/webhooks/queueing.h"

namespace berth::lifecycle {
namespace {

using nlohmann::json;

std::string_view queue_of(Json object) { return object["metadata"]["labels"][api::label::queue_name.str()].text(); }

bool has_managed_label(Json object) {
  return static_cast<bool>(object["metadata"]["labels"][api::label::managed.str()]);
}

// Why the Configuration keeps objects of this kind or namespace from being queued. Empty if it does not.
std::string why_unqueued(const AdmissionRequest& request, const WebhookContext& context,
                         const config::Configuration& config) {
  const api::ParentType* type = request.kind == api::Pod::kind.name
                                    ? api::parent_type::of_framework(suspending_parent(request.object))
                                    : api::parent_type::of_kind(request.kind);
  const std::string_view framework = type == nullptr ? "pod" : type->framework;
  if (!config.has_framework(framework)) return lacking_framework(framework);
  if (context.ns.managed) return {};
  return fmt::format("managedJobsNamespaceSelector leaves out namespace {}", request.key.ns.str());
}

// `object` is a copy of the request's object.
json mutated(json object, const AdmissionRequest& request, const WebhookContext& context,
             const config::Configuration& config) {
  const api::ParentType* type = api::parent_type::of_kind(request.kind);
  // The label `managed` says that a pod runs only under a Workload. A pod that has it from a copied manifest may not be
  // queued at all, so the label is removed here, and added again if the pod is gated.
  if (type == nullptr && request.object["metadata"]["labels"][api::label::managed.str()].text() == "true") {
    object["metadata"]["labels"].erase(api::label::managed.str());
  }
  if (why_unqueued(request, context, config).empty()) {
    type == nullptr ? gate_pod(object, request, context, config) : mark_parent(object, *type, request, context, config);
  }
  return object;
}

// Whether a pod has the gate, or a parent's pods will have it.
bool is_held(const api::ParentType* type, Json object) {
  if (type != nullptr) return !suspending_parent(main_template(*type, object)).empty();
  const auto gates = object["spec"]["schedulingGates"].list([](Json gate) { return gate["name"].name(); });
  return std::ranges::count(gates, api::admission_gate) > 0;
}

bool has_slipped_past(const AdmissionRequest& request, const WebhookContext& context,
                      const config::Configuration& config) {
  const api::ParentType* type = api::parent_type::of_kind(request.kind);
  if (type == nullptr && request.old_object) return false;
  if (is_held(type, request.object)) return false;
  if (type == nullptr && has_managed_label(request.object)) return true;
  JsonParser parser;
  return is_held(type,
                 parser.parse(api::to_body(mutated(json::parse(request.object.dump()), request, context, config))));
}

}  // namespace

std::string_view suspending_parent(Json pod) {
  return pod["metadata"]["annotations"][api::annotation::suspending_parent.str()].text();
}

bool enter_queue(json& object, const AdmissionRequest& request, const WebhookContext& context,
                 const config::Configuration& config) {
  const std::optional<Name> queue = queue_to_assign(request.object, context, config);
  if (queue && !queue->empty()) object["metadata"]["labels"][api::label::queue_name.str()] = queue->str();
  return queue.has_value();
}

AdmissionResponse mutate_gated(const AdmissionRequest& request, const WebhookContext& context,
                               const config::Configuration& config) {
  const json given = json::parse(request.object.dump());
  const json object = mutated(given, request, context, config);
  return {.patch = object == given ? "" : api::to_body(json::diff(given, object))};
}

AdmissionResponse validate_gated(const AdmissionRequest& request, const WebhookContext& context,
                                 const config::Configuration& config) {
  const api::ParentType* type = api::parent_type::of_kind(request.kind);
  const bool gated = type == nullptr && (has_managed_label(request.object) || has_managed_label(request.old_object));
  if (!gated && context.has_queued_ancestor) return {};
  if (const std::string why = why_unqueued(request, context, config); !gated && !why.empty()) {
    if (queue_of(request.object).empty()) return {};
    return {.warnings = {outside_quota_warning(why, request.kind)}};
  }
  AdmissionResponse response{.problems =
                                 type == nullptr ? pod_problems(request) : parent_problems(*type, request, context)};
  if (response.problems.empty() && has_slipped_past(request, context, config)) {
    response.problems.push_back(type == nullptr
                                    ? unheld_problem("spec.schedulingGates", request.kind, "gated")
                                    : unheld_problem("spec", request.kind, "marked to have its pods gated"));
  }
  for (std::string& problem : admission_gate_problems(request)) response.problems.push_back(std::move(problem));
  if (request.object["metadata"]["annotations"]["kueue.x-k8s.io/elastic-job"].text("false") != "false") {
    response.warnings.emplace_back("annotation kueue.x-k8s.io/elastic-job is not supported: it has no effect");
  }
  return response;
}

}  // namespace berth::lifecycle
