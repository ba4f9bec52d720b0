#include "lifecycle/job/job_patch.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kinds/job_kind.h"
#include "api/kueue/encode.h"

namespace berth::lifecycle {
namespace {

using api::PodSetInfo;
using nlohmann::json;

// In a merge patch, null removes.
json changes_between(const api::Labels& from, const api::Labels& to) {
  json patch = json::object();
  for (const auto& [key, value] : from) {
    if (!to.contains(key)) patch[key.string()] = nullptr;
  }
  for (const auto& [key, value] : to) {
    if (const Name* old = from.find(key); old == nullptr || *old != value) patch[key.string()] = value;
  }
  return patch;
}

json gates_of(const PodSetInfo& pod) {
  json gates = json::array();
  for (const Name& gate : pod.scheduling_gates) gates.push_back({{"name", gate}});
  return gates;
}

json set_field_op(const api::FieldPath& path, std::size_t objects, json value) {
  const std::vector<std::string>& fields = path.fields();
  const std::size_t named = std::min(objects + 1, fields.size());
  for (std::size_t i = fields.size(); i > named; --i) value = json::object({{fields[i - 1], std::move(value)}});
  json::json_pointer pointer;
  for (std::size_t i = 0; i < named; ++i) pointer /= fields[i];
  return add_op(pointer.to_string(), std::move(value));
}

}  // namespace

json pod_set_info_patch(const PodSetInfo& from, const PodSetInfo& to) {
  json spec{{"nodeSelector", changes_between(from.node_selector, to.node_selector)}};
  if (from.tolerations != to.tolerations) spec["tolerations"] = to.tolerations;
  if (from.scheduling_gates != to.scheduling_gates) spec["schedulingGates"] = gates_of(to);
  return {{"metadata",
           {{"labels", changes_between(from.labels, to.labels)},
            {"annotations", changes_between(from.annotations, to.annotations)}}},
          {"spec", std::move(spec)}};
}

json late_admission_patch(const api::Pod& pod, const PodSetInfo& admitted) {
  const PodSetInfo from{.labels = pod.meta.labels, .tolerations = pod.tolerations};
  PodSetInfo to = from;
  to.merge({.labels = admitted.labels, .annotations = admitted.annotations, .tolerations = admitted.tolerations});
  return pod_set_info_patch(from, to);
}

json add_op(std::string_view pointer, json value) {
  return {{"op", "add"}, {"path", pointer}, {"value", std::move(value)}};
}

// Adds the field before removing it, so that a patch which is sent twice meets a conflict, and not a missing field.
void add_removal(json& ops, std::string_view pointer) {
  ops.push_back(add_op(pointer, ""));
  ops.push_back({{"op", "remove"}, {"path", pointer}});
}

json set_queue_op(Json object, const Name& queue) {
  const Name& key = api::label::queue_name;
  if (!object["metadata"]["labels"]) return add_op("/metadata/labels", {{key.str(), queue.str()}});
  return add_op((json::json_pointer("/metadata/labels") / key.string()).to_string(), queue.str());
}

std::vector<json> suspend_ops(const api::JobKind& kind, std::size_t objects, bool suspended) {
  std::vector<json> ops;
  ops.push_back(set_field_op(kind.suspend, objects, suspended));
  if (kind.newer_suspend) ops.push_back(add_op(kind.newer_suspend.pointer(), suspended));
  return ops;
}

void add_template_ops(json& ops, const api::JobPodSet& pods, const PodSetInfo& to) {
  const PodSetInfo& from = pods.pod_template.info;
  if (from == to) return;
  const auto put = [&](std::string_view field, json value) {
    const std::string pointer = fmt::format("{}/{}", pods.pointer.str(), field);
    value.empty() ? add_removal(ops, pointer) : ops.push_back(add_op(pointer, std::move(value)));
  };
  if (!pods.unwritten.empty()) ops.push_back(add_op(pods.pointer.str(), json::parse(pods.unwritten.str())));
  if (!pods.has_metadata) ops.push_back(add_op(pods.pointer.string() + "/metadata", json::object()));
  if (from.labels != to.labels) put("metadata/labels", to.labels);
  if (from.annotations != to.annotations) put("metadata/annotations", to.annotations);
  if (from.node_selector != to.node_selector) put("spec/nodeSelector", to.node_selector);
  if (from.tolerations != to.tolerations) put("spec/tolerations", to.tolerations);
  if (from.scheduling_gates != to.scheduling_gates) put("spec/schedulingGates", gates_of(to));
}

}  // namespace berth::lifecycle
