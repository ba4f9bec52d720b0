#include "api/kueue/encode.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

namespace berth {

void to_json(nlohmann::json& out, const Name& name) { out = name.str(); }

void to_json(nlohmann::json& out, const api::Labels& labels) {
  out = nlohmann::json::object();
  for (const auto& [key, value] : labels) out[key.string()] = value;
}

}  // namespace berth

namespace berth::api {
namespace {

using nlohmann::json;

template <typename Value>
void put(json& out, const char* key, const Value& value) {
  if (!value.empty()) out[key] = value;
}

template <typename Value>
void put(json& out, const char* key, const std::optional<Value>& value) {
  if (value) out[key] = *value;
}

template <typename Items, typename Encode>
json list_of(const Items& items, Encode encode) {
  json list = json::array();
  for (const auto& item : items) list.push_back(encode(item));
  return list;
}

json encode_resources(const Resources& resources) {
  json out = json::object();
  for (const auto& [resource, amount] : resources) out[resource.string()] = format_amount(resource, amount);
  return out;
}

json encode_assignment(const PodSetAssignment& assignment) {
  json out{{"name", assignment.name}, {"count", assignment.count}};
  put(out, "flavors", assignment.flavors);
  put(out, "resourceUsage", encode_resources(assignment.usage));
  put(out, "delayedTopologyRequest", assignment.delayed_topology_request);
  if (!assignment.topology.levels.empty()) out["topologyAssignment"] = encode_topology(assignment.topology);
  return out;
}

json encode_update(const PodSetUpdate& update) {
  json out{{"name", update.name}};
  put(out, "labels", update.additions.labels);
  put(out, "annotations", update.additions.annotations);
  put(out, "nodeSelector", update.additions.node_selector);
  put(out, "tolerations", update.additions.tolerations);
  return out;
}

json encode_check(const CheckState& check) {
  json out{{"name", check.name},
           {"state", to_string(check.state)},
           {"message", check.message},
           {"lastTransitionTime", format_time(check.since)}};
  put(out, "requeueAfterSeconds", check.requeue_after_seconds);
  put(out, "retryCount", check.retry_count);
  put(out, "podSetUpdates", list_of(check.pod_set_updates, encode_update));
  return out;
}

json encode_request(const PodSetRequest& request) {
  json out{{"name", request.name}};
  put(out, "resources", encode_resources(request.resources));
  return out;
}

json encode_reclaimable(const NameMap<std::int32_t>::Entry& pods) {
  return {{"name", pods.first}, {"count", pods.second}};
}

json encode_evictions(const EvictionCount& row) {
  return {{"reason", row.reason}, {"underlyingCause", row.underlying_cause}, {"count", row.count}};
}

json encode_conditions(const Conditions& conditions) {
  return list_of(conditions, [](const Condition& condition) { return json(condition); });
}

json fair_sharing_patch(const QueueStatus& stored, const QueueStatus& wanted) {
  if (!wanted.weighted_share) return nullptr;
  json patch{{"weightedShare", *wanted.weighted_share}};
  if (!wanted.consumption) return patch;
  json consumed = json::object();
  if (stored.consumption) {
    for (const auto& [resource, quantity] : stored.consumption->resources) consumed[resource.string()] = nullptr;
  }
  for (const auto& [resource, quantity] : wanted.consumption->resources)
    consumed[resource.string()] = quantity.format();
  patch["admissionFairSharingStatus"] = {{"consumedResources", std::move(consumed)},
                                         {"lastUpdate", format_time(wanted.consumption->updated)}};
  return patch;
}

}  // namespace

void to_json(json& out, const Requirement& requirement) {
  constexpr std::array<std::string_view, 6> operators{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  out = {{"key", requirement.key}, {"operator", operators.at(std::to_underlying(requirement.op))}};
  if (!requirement.values.empty()) out["values"] = requirement.values;
}

void to_json(json& out, const Toleration& toleration) {
  out = json::object();
  put(out, "key", toleration.key);
  put(out, "operator", toleration.op);
  put(out, "value", toleration.value);
  put(out, "effect", to_string(toleration.effect));
  put(out, "tolerationSeconds", toleration.seconds);
}

void to_json(json& out, const Condition& condition) {
  // Key by key, since an initializer list builds an array for each pair first.
  out["type"] = condition.type;
  out["status"] = to_string(condition.status);
  out["reason"] = condition.reason;
  out["message"] = condition.message;
  out["lastTransitionTime"] = format_time(condition.since);
  if (condition.observed_generation != 0) out["observedGeneration"] = condition.observed_generation;
}

void to_json(json& out, const PriorityClassRef& reference) {
  out = {{"group", reference.for_workloads ? "kueue.x-k8s.io" : "scheduling.k8s.io"},
         {"kind", reference.for_workloads ? "WorkloadPriorityClass" : "PriorityClass"},
         {"name", reference.name}};
}

void to_json(json& out, const WorkloadStatus& status) {
  out = json::object();
  put(out, "conditions", encode_conditions(status.conditions));
  if (status.admission) {
    out["admission"] = {{"clusterQueue", status.admission->cluster_queue},
                        {"podSetAssignments", list_of(status.admission->pod_sets, encode_assignment)}};
  }
  if (status.requeue_count) out["requeueState"]["count"] = *status.requeue_count;
  if (status.requeue_at) out["requeueState"]["requeueAt"] = format_time(*status.requeue_at);
  put(out, "reclaimablePods", list_of(status.reclaimable, encode_reclaimable));
  put(out, "admissionChecks", list_of(status.checks, encode_check));
  put(out, "resourceRequests", list_of(status.resource_requests, encode_request));
  put(out, "accumulatedPastExecutionTimeSeconds", status.past_execution_seconds);
  if (!status.evictions.empty()) out["schedulingStats"]["evictions"] = list_of(status.evictions, encode_evictions);
}

json patch_between(const QueueStatus& stored, const QueueStatus& wanted, bool with_borrowed) {
  const auto encode_row = [&](const ResourceUsage& row) {
    json out{{"name", row.resource}, {"total", format_amount(row.resource, row.total)}};
    if (with_borrowed) out["borrowed"] = format_amount(row.resource, row.borrowed);
    return out;
  };
  const auto encode_flavor = [&](const FlavorUsage& flavor) {
    return json{{"name", flavor.flavor}, {"resources", list_of(flavor.resources, encode_row)}};
  };
  const auto or_null = [](json list) { return list.empty() ? json() : std::move(list); };
  return {{"conditions", encode_conditions(wanted.conditions)},
          {"fairSharing", fair_sharing_patch(stored, wanted)},
          {"pendingWorkloads", wanted.pending},
          {"reservingWorkloads", wanted.reserving},
          {"admittedWorkloads", wanted.admitted},
          {"flavorsReservation", or_null(list_of(wanted.reservation, encode_flavor))},
          {"flavorsUsage", or_null(list_of(wanted.usage, encode_flavor))}};
}

json owner_reference(const ObjectRef& owner, bool controls) {
  json reference{
      {"apiVersion", owner.kind.api_version}, {"kind", owner.kind.name}, {"name", owner.key.name}, {"uid", owner.uid}};
  if (controls) reference["controller"] = reference["blockOwnerDeletion"] = true;
  return reference;
}

std::string to_body(const json& json) { return json.dump(-1, ' ', false, json::error_handler_t::replace); }

std::string quote(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (!std::ranges::all_of(text, is_plain))
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  std::string quoted(text.size() + 2, '"');
  text.copy(&quoted[1], text.size());
  return quoted;
}

}  // namespace berth::api
