#include "lifecycle/job/job_patch.h"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kinds/job_kind.h"
#include "api/kinds/train_job.h"
#include "api/kueue/encode.h"
#include "scheduler/gangs/planned_pods.h"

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

std::expected<json, std::string> ungating_patch(const api::Pod& pod, const api::Workload& slice,
                                                const cache::QueueCatalog& catalog) {
  const api::Admission& admission = slice.status.admission.value();
  const PodSetInfo from{.node_selector = pod.node_selector, .tolerations = pod.tolerations};
  auto to = scheduler::merge_admission(from, slice, admission.cluster_queue, *admission.find(pod.pod_set), catalog);
  if (!to) return std::unexpected(std::move(to.error()));
  json patch = pod_set_info_patch(from, scheduler::without_own_keys(*std::move(to)));
  patch["metadata"]["uid"] = pod.meta.uid;
  patch["spec"]["schedulingGates"] = json::array({{{"name", api::elastic_gate}, {"$patch", "delete"}}});
  return patch;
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

namespace {

void put_or_remove(json& ops, const api::JobPodSet& pods, std::string_view field, json value) {
  const std::string pointer = fmt::format("{}/{}", pods.pointer.str(), field);
  value.empty() ? add_removal(ops, pointer) : ops.push_back(add_op(pointer, std::move(value)));
}

void add_template_ops(json& ops, const api::JobPodSet& pods, const PodSetInfo& to) {
  const PodSetInfo& from = pods.pod_template.info;
  if (from == to) return;
  if (!pods.unwritten.empty()) ops.push_back(add_op(pods.pointer.str(), json::parse(pods.unwritten.str())));
  if (!pods.has_metadata) ops.push_back(add_op(pods.pointer.string() + "/metadata", json::object()));
  if (from.labels != to.labels) put_or_remove(ops, pods, "metadata/labels", to.labels);
  if (from.annotations != to.annotations) put_or_remove(ops, pods, "metadata/annotations", to.annotations);
  if (from.node_selector != to.node_selector) put_or_remove(ops, pods, "spec/nodeSelector", to.node_selector);
  if (from.tolerations != to.tolerations) put_or_remove(ops, pods, "spec/tolerations", to.tolerations);
  if (from.scheduling_gates != to.scheduling_gates) put_or_remove(ops, pods, "spec/schedulingGates", gates_of(to));
}

bool is_admitted(const PodSetInfo& pod) { return pod.annotations.contains(api::annotation::workload); }

// The operator refuses a node selector on both the application and a role, so the former is moved into the roles.
void add_spark_role_ops(json& ops, const api::JobPodSet& pods, const PodSetInfo& to) {
  put_or_remove(ops, pods, "labels", to.labels);
  put_or_remove(ops, pods, "annotations", to.annotations);
  put_or_remove(ops, pods, "nodeSelector", to.node_selector);
  put_or_remove(ops, pods, "tolerations", to.tolerations);
  add_removal(ops, "/spec/nodeSelector");
  if (pods.pod_template.info.scheduling_gates == to.scheduling_gates) return;
  if (!pods.unwritten.empty()) put_or_remove(ops, pods, "template", {{"spec", json::parse(pods.unwritten.str())}});
  put_or_remove(ops, pods, "template/spec/schedulingGates", gates_of(to));
}

void add_pod_set_info_ops(json& ops, const api::Job& job, std::span<const PodSetInfo> to) {
  std::map<Name, json> by_component;
  for (std::size_t i = 0; i < to.size(); ++i) {
    const PodSetInfo& pod = to[i];
    if (job.pod_sets[i].pointer.empty()) continue;
    json& infos = by_component[job.pod_sets[i].pointer];
    if (!is_admitted(pod)) continue;
    // The operator adds these tolerations to the template's own.
    std::vector<api::Toleration> tolerations = pod.tolerations;
    std::erase_if(tolerations, [&](const api::Toleration& each) {
      return std::ranges::count(job.pod_sets[i].pod_template.info.tolerations, each) > 0;
    });
    infos.push_back({{"labels", pod.labels},
                     {"annotations", pod.annotations},
                     {"nodeSelector", pod.node_selector},
                     {"tolerations", tolerations},
                     {"schedulingGates", gates_of(pod)}});
  }
  for (auto& [pointer, infos] : by_component)
    infos.empty() ? add_removal(ops, pointer.str()) : ops.push_back(add_op(pointer.str(), std::move(infos)));
}

json runtime_patch_op(std::string_view pointer, std::string_view manager, json job_set) {
  json patch{{"manager", manager}, {"trainingRuntimeSpec", {{"template", std::move(job_set)}}}};
  if (pointer.ends_with("runtimePatches")) return add_op(pointer, json::array({std::move(patch)}));
  return {{"op", pointer.ends_with('-') ? "add" : "replace"}, {"path", pointer}, {"value", std::move(patch)}};
}

json template_patch_of(const PodSetInfo& pod) {
  if (!is_admitted(pod)) return {{"metadata", {{"labels", {{api::stopped_label, "true"}}}}}};
  json spec{{"nodeSelector", pod.node_selector}};
  if (!pod.tolerations.empty()) spec["tolerations"] = pod.tolerations;
  if (!pod.scheduling_gates.empty()) spec["schedulingGates"] = gates_of(pod);
  return {{"metadata", {{"labels", pod.labels}, {"annotations", pod.annotations}}}, {"spec", std::move(spec)}};
}

json admission_patch_op(const api::Job& job, std::span<const PodSetInfo> to) {
  json job_set;
  for (std::size_t i = 0; i < to.size(); ++i) {
    json each{{"name", job.pod_sets[i].name}};
    each["template"]["spec"]["template"] = template_patch_of(to[i]);
    job_set["spec"]["replicatedJobs"].push_back(std::move(each));
  }
  return runtime_patch_op(job.pod_sets.front().pointer.str(), api::admission_patch_manager, std::move(job_set));
}

}  // namespace

void add_pod_set_ops(json& ops, const api::Job& job, std::span<const PodSetInfo> to) {
  const auto is_as_wanted = [](const PodSetInfo& wanted, const api::JobPodSet& pods) {
    return pods.pointer.empty() || wanted == pods.pod_template.info;
  };
  if (to.empty() || std::ranges::equal(to, job.pod_sets, is_as_wanted)) return;
  using enum api::AdmissionSite;
  const api::AdmissionSite site = job.kind->admission_site;
  if (site == RuntimePatch) return ops.push_back(admission_patch_op(job, to));
  if (site == PodSetInfos) return add_pod_set_info_ops(ops, job, to);
  for (std::size_t i = 0; i < to.size(); ++i)
    site == SparkRoles ? add_spark_role_ops(ops, job.pod_sets[i], to[i])
                       : add_template_ops(ops, job.pod_sets[i], to[i]);
}

json scheduler_patch_op(Json train_job, const Name& scheduler) {
  return runtime_patch_op(train_job["spec"]["runtimePatches"] ? "/spec/runtimePatches/-" : "/spec/runtimePatches",
                          api::scheduler_patch_manager,
                          {{"metadata", {{"labels", {{api::label::scheduler_name.str(), scheduler}}}}}});
}

}  // namespace berth::lifecycle
