#include "controller/jobs/job_calls.h"

#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "controller/jobs/workload_draft.h"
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

std::vector<PodSetDraft> pod_sets_of(const Job& job, const JobSource& source, const config::Features& features) {
  return {{.name = Job::pod_set_name,
           .count = job.count(),
           .min_count = scheduler::min_count_of(job, features),
           .pod_template = source.pod_template,
           .ranks = {.pod_index_label = "batch.kubernetes.io/job-completion-index"}}};
}

}  // namespace

JobSource JobSource::decode(api::Json job) {
  return {.resource_version = job["metadata"]["resourceVersion"].string(),
          .pod_template = job["spec"]["template"].dump(),
          .provisioning_annotations = controller::provisioning_annotations(job)};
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
  WorkloadDraft draft{api::workload_name_for(Job::kind, job.meta), Job::kind, job.meta,
                      pod_sets_of(job, source, config.features),   priority,  source.provisioning_annotations};
  if (!job.gated_by.empty()) draft.annotations[api::annotation::admission_gated_by] = job.gated_by;
  return create_call(encode_workload(draft, config), job.meta.uid.string());
}

Call reshape_workload_call(const Workload& workload, const Job& job, const JobSource& source,
                           const config::Features& features) {
  return merge_call(Workload::kind, workload.meta,
                    {{"spec",
                      {{"podSets", encode_pod_sets(pod_sets_of(job, source, features))},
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
  return apply_call(Workload::kind, workload.meta, {{"metadata", owned_by(api::ref_of(job))}}, "berth");
}

}  // namespace berth::controller
