#include "controller/jobs/job_calls.h"

#include <nlohmann/json.hpp>
#include <set>

#include "api/keys.h"
#include "controller/writes/calls.h"
#include "controller/writes/encode.h"

namespace berth::controller {
namespace {

namespace job_action = scheduler::job_action;
using api::Job;
using api::Name;
using api::Workload;
using nlohmann::json;

// In a merge patch, null removes.
json or_null(const Name& text) { return text.empty() ? json() : json(text); }

template <typename Value>
json or_null(const std::optional<Value>& value) {
  return value ? json(*value) : json();
}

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

json template_patch(const api::Amendable& from, api::Amendable to) {
  // The API server insists on this label, which a Workload that somebody else wrote may lack.
  if (const Name* job = from.labels.find(api::label::job_name)) to.labels[api::label::job_name] = *job;
  json spec{{"nodeSelector", changes_between(from.node_selector, to.node_selector)}};
  if (from.tolerations != to.tolerations) spec["tolerations"] = to.tolerations;
  if (from.scheduling_gates != to.scheduling_gates) {
    spec["schedulingGates"] = json::array();
    for (const Name& gate : to.scheduling_gates) spec["schedulingGates"].push_back({{"name", gate}});
  }
  return {{"metadata",
           {{"labels", changes_between(from.labels, to.labels)},
            {"annotations", changes_between(from.annotations, to.annotations)}}},
          {"spec", std::move(spec)}};
}

json spec_patch(const Job& job, const api::Amendable& pod, std::optional<std::int32_t> parallelism) {
  json spec = json::object();
  if (pod != job.pod_template.amendable) spec["template"] = template_patch(job.pod_template.amendable, pod);
  if (parallelism) spec["parallelism"] = *parallelism;
  if (parallelism && job.completions_follow_parallelism) spec["completions"] = *parallelism;
  return spec;
}

json stopping_mark(json value) { return {{"annotations", {{api::annotation::stopping.str(), std::move(value)}}}}; }

// A Workload's schema keys variables by name in Kueue, where the last one wins.
void drop_repeated_variables(json& container) {
  const auto env = container.find("env");
  if (env == container.end()) return;
  std::set<std::string> seen;
  for (std::size_t i = env->size(); i-- > 0;) {
    if (!seen.insert(env->at(i).value("name", "")).second) env->erase(i);
  }
}

json template_of(const JobSource& source) {
  json pod = json::parse(source.pod_template);
  if (const json::json_pointer labels("/metadata/labels"); pod.contains(labels)) {
    for (const std::string_view key : api::job_identity_labels) pod[labels].erase(key);
  }
  for (const char* list : {"initContainers", "containers"}) {
    if (!pod["spec"].contains(list)) continue;
    for (json& container : pod["spec"][list]) drop_repeated_variables(container);
  }
  return pod;
}

json topology_request_of(const Job& job) {
  struct Key {
    const char* annotation;
    const char* field;
    bool is_text;
  };
  static constexpr std::array keys{
      Key{"kueue.x-k8s.io/podset-required-topology", "required", true},
      Key{"kueue.x-k8s.io/podset-preferred-topology", "preferred", true},
      Key{"kueue.x-k8s.io/podset-unconstrained-topology", "unconstrained", false},
      Key{"kueue.x-k8s.io/podset-group-name", "podSetGroupName", true},
      Key{"kueue.x-k8s.io/podset-slice-required-topology", "podSetSliceRequiredTopology", true},
      Key{"kueue.x-k8s.io/podset-slice-size", "podSetSliceSize", false},
      Key{"kueue.x-k8s.io/podset-slice-required-topology-constraints", "podsetSliceRequiredTopologyConstraints", false},
  };
  json request{{"podIndexLabel", "batch.kubernetes.io/job-completion-index"}};
  for (const Key& key : keys) {
    const Name* value = job.pod_template.amendable.annotations.find(key.annotation);
    if (value == nullptr) continue;
    // A malformed value goes in as text, and the API server's refusal names the field.
    const bool parses = !key.is_text && json::accept(value->str());
    request[key.field] = parses ? json::parse(value->str()) : json(*value);
  }
  return request;
}

json pod_sets_of(const Job& job, const JobSource& source, const config::Features& features) {
  json pod_set{{"name", Job::pod_set_name},
               {"count", job.count()},
               {"template", template_of(source)},
               {"topologyRequest", topology_request_of(job)}};
  if (const auto least = scheduler::min_count_of(job, features)) pod_set["minCount"] = *least;
  return json::array({std::move(pod_set)});
}

json owned_by(const Job& job) {
  const json owner{{"apiVersion", Job::kind.api_version},
                   {"kind", Job::kind.name},
                   {"name", job.meta.key.name},
                   {"uid", job.meta.uid},
                   {"controller", true},
                   {"blockOwnerDeletion", true}};
  return {{"ownerReferences", json::array({owner})},
          {"finalizers", json::array({api::in_use_finalizer})},
          {"labels", {{api::label::job_uid.str(), job.meta.uid}}}};
}

}  // namespace

JobSource JobSource::decode(api::Json job) {
  JobSource source{.resource_version = job["metadata"]["resourceVersion"].string(),
                   .pod_template = job["spec"]["template"].dump()};
  for (const api::Json note : job["metadata"]["annotations"].members()) {
    if (note.key().starts_with("provreq.kueue.x-k8s.io/")) source.provisioning_annotations[note.key()] = note.name();
  }
  return source;
}

Call suspend_call(const Job& job) {
  return merge_call(Job::kind, job.meta, {{"metadata", stopping_mark("true")}, {"spec", {{"suspend", true}}}});
}

Call suspend_child_call(const Job& job) { return merge_call(Job::kind, job.meta, {{"spec", {{"suspend", true}}}}); }

Call clear_start_time_call(const Job& job) {
  return merge_call(Job::kind, job.meta, {{"status", {{"startTime", nullptr}}}}, "status");
}

Call restore_call(const Job& job, const job_action::Restore& restore) {
  return merge_call(
      Job::kind, job.meta,
      {{"metadata", stopping_mark(nullptr)}, {"spec", spec_patch(job, restore.pod, restore.parallelism)}});
}

Call start_call(const Job& job, const job_action::Start& start) {
  json spec = spec_patch(job, start.pod, start.parallelism);
  spec["suspend"] = false;
  return merge_call(Job::kind, job.meta, {{"spec", std::move(spec)}});
}

Call create_workload_call(const Job& job, const JobSource& source, const scheduler::Priority& priority,
                          const config::Configuration& config) {
  json metadata = owned_by(job);
  metadata["name"] = api::workload_name_for(Job::kind, job.meta);
  for (const Name& key : config.label_keys_to_copy) {
    if (const Name* value = job.meta.labels.find(key)) metadata["labels"].emplace(key.str(), *value);
  }
  metadata["annotations"] = source.provisioning_annotations;
  if (!job.gated_by.empty()) metadata["annotations"][api::annotation::admission_gated_by.str()] = job.gated_by;

  json spec{{"podSets", pod_sets_of(job, source, config.features)}, {"priority", priority.value}};
  if (!job.queue().empty()) spec["queueName"] = job.queue();
  if (priority.source) spec["priorityClassRef"] = *priority.source;
  if (const auto limit = job.max_execution_seconds()) spec["maximumExecutionTimeSeconds"] = *limit;

  const json workload{{"apiVersion", Workload::kind.api_version},
                      {"kind", Workload::kind.name},
                      {"metadata", std::move(metadata)},
                      {"spec", std::move(spec)}};
  // The basis is the Job's UID, since the Job's own controller changes its version just as the Workload is made.
  return {.request = {client::Method::Post, Workload::kind.collection_path(job.meta.key.ns), to_body(workload)},
          .basis = job.meta.uid.string()};
}

Call reshape_workload_call(const Workload& workload, const Job& job, const JobSource& source,
                           const config::Features& features) {
  return merge_call(Workload::kind, workload.meta,
                    {{"spec",
                      {{"podSets", pod_sets_of(job, source, features)},
                       {"maximumExecutionTimeSeconds", or_null(job.max_execution_seconds())}}}});
}

Call relabel_workload_call(const Workload& workload, const job_action::RelabelWorkload& change) {
  json patch = json::object();
  if (change.queue) patch["spec"]["queueName"] = or_null(*change.queue);
  if (change.priority) {
    patch["spec"]["priority"] = change.priority->value;
    patch["spec"]["priorityClassRef"] = or_null(change.priority->source);
  }
  if (change.gated_by) {
    patch["metadata"]["annotations"][api::annotation::admission_gated_by.str()] = or_null(*change.gated_by);
  }
  return merge_call(Workload::kind, workload.meta, std::move(patch));
}

// An apply, since that adds to the lists of owners and finalizers where a merge patch would replace them.
Call adopt_workload_call(const Workload& workload, const Job& job) {
  return apply_call(Workload::kind, workload.meta, {{"metadata", owned_by(job)}}, "berth");
}

}  // namespace berth::controller
