#include "controller/jobs/job_calls.h"

#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kinds/batch_job.h"
#include "api/kinds/pod_set_site.h"
#include "api/kueue/annotations.h"
#include "controller/jobs/job_patch.h"
#include "controller/writes/calls.h"
#include "controller/writes/encode.h"

namespace berth::controller {
namespace {

namespace job_action = lifecycle::job_action;
using api::Job;
using api::Workload;
using nlohmann::json;

// In a merge patch, null removes.
json or_null(const Name& text) { return text.empty() ? json() : json(text); }

template <typename Value>
json or_null(const std::optional<Value>& value) {
  return value ? json(*value) : json();
}

// One write to a job. What is not set stays as it is.
struct Edit {
  std::optional<bool> suspended;
  // One for each pod set, or none.
  std::span<const api::PodSetInfo> pods;
  // For batch/v1 Jobs.
  std::optional<std::int32_t> parallelism;
  std::optional<bool> stopping;
};

json stopping_mark(bool stopping) {
  return {{"annotations", {{api::annotation::stopping.str(), stopping ? json("true") : json()}}}};
}

json batch_job_patch(const Job& job, const Edit& edit) {
  json patch = json::object();
  if (edit.suspended) patch["spec"]["suspend"] = *edit.suspended;
  if (edit.parallelism) patch["spec"]["parallelism"] = *edit.parallelism;
  if (edit.parallelism && job.completions_follow_parallelism) patch["spec"]["completions"] = *edit.parallelism;
  if (edit.stopping) patch["metadata"] = stopping_mark(*edit.stopping);
  for (api::PodSetInfo to : edit.pods) {
    const api::PodSetInfo& from = job.pod_sets.front().pod_template.info;
    // The API server insists on this label, which a Workload that somebody else wrote may lack.
    if (const Name* name = from.labels.find(api::label::job_name)) to.labels[api::label::job_name] = *name;
    if (to != from) patch["spec"]["template"] = amendable_patch(from, to);
  }
  return patch;
}

Call edit_call(const Job& job, const Edit& edit) {
  if (job.stops_in_steps) return merge_call(job.kind->kind(), job.meta, batch_job_patch(job, edit));
  // A stale version makes the write a conflict, which a `test` would not.
  json ops = json::array({add_op("/metadata/resourceVersion", job.meta.resource_version)});
  if (edit.suspended) ops.push_back(set_field_op(job.kind->suspend, job.suspend_depth, *edit.suspended));
  if (job.stopping && edit.stopping == false) {
    add_removal(ops, (json::json_pointer("/metadata/annotations") / api::annotation::stopping.string()).to_string());
  }
  for (std::size_t i = 0; i < edit.pods.size(); ++i) add_template_ops(ops, job.pod_sets[i], edit.pods[i]);
  return {.request = {client::Method::Patch, job.kind->kind().path(job.meta.key), to_body(ops),
                      client::content_type::json_patch},
          .basis = job.meta.resource_version};
}

}  // namespace

JobSource JobSource::of(const Job& job, Json json, const config::Features& features) {
  JobSource source{.resource_version = job.meta.resource_version, .annotations = provisioning_annotations(json)};
  if (!job.gated_by.empty()) source.annotations[api::annotation::admission_gated_by] = job.gated_by;
  if (job.pod_sets.empty() || !job.problem.empty()) return source;
  source.unsupported = unsupported_requests(*job.kind, json);
  for (const api::PodSetSite& site : api::find_pod_sets(*job.kind, json)) {
    const api::JobPodSet& pods = job.pod_sets[source.pod_sets.size()];
    PodSetDraft draft{.name = pods.name,
                      .count = pods.count,
                      .min_count = lifecycle::min_count_of(pods, features),
                      .pod_template = site.completed_template(),
                      .added_labels = pods.operator_labels,
                      .ranks = site.ranks()};
    if (draft.pod_template.empty()) draft.pod_template = site.written.dump();
    if (job.stops_in_steps) draft.dropped_labels = api::job_identity_labels;
    source.pod_sets.push_back(std::move(draft));
  }
  return source;
}

std::vector<std::string> unsupported_requests(const api::JobKind& kind, Json job) {
  std::vector<std::string> sentences = api::remarks_on(kind.warnings, job);
  if (job["metadata"]["annotations"]["kueue.x-k8s.io/elastic-job"].text("false") != "false") {
    sentences.emplace_back(
        "annotation kueue.x-k8s.io/elastic-job is not supported: a job that is resized is stopped and queued again");
  }
  for (std::string& sentence : api::ineffective_annotations(kind.name.str(), job))
    sentences.push_back(std::move(sentence));
  return sentences;
}

Call suspend_call(const Job& job, const job_action::Suspend& suspend) {
  // A start is in doubt. Only a write that changes something makes a new version, and so rules that start out.
  if (job.suspended) return merge_call(job.kind->kind(), job.meta, {{"metadata", stopping_mark(true)}});
  Edit edit{.suspended = true, .stopping = true};
  if (suspend.restore) edit.pods = suspend.restore->pods;
  return edit_call(job, edit);
}

Call suspend_child_call(const Job& job) { return edit_call(job, {.suspended = true}); }

Call set_queue_call(const Job& job, const Name& queue) {
  return merge_call(job.kind->kind(), job.meta, {{"metadata", {{"labels", {{api::label::queue_name.str(), queue}}}}}});
}

Call clear_start_time_call(const Job& job) {
  return merge_call(job.kind->kind(), job.meta, {{"status", {{"startTime", nullptr}}}}, "status");
}

Call restore_call(const Job& job, const job_action::Restore& restore) {
  return edit_call(job, {.pods = restore.pods, .parallelism = restore.parallelism, .stopping = false});
}

Call start_call(const Job& job, const job_action::Start& start) {
  return edit_call(job, {.suspended = false, .pods = start.pods, .parallelism = start.parallelism});
}

Call create_workload_call(const Job& job, const JobSource& source, const lifecycle::Priority& priority,
                          const config::Configuration& config) {
  const WorkloadDraft draft{
      lifecycle::workload_name_of(job), job.kind->kind(), job.meta, source.pod_sets, priority, source.annotations};
  return create_call(encode_workload(draft, config), job.meta.uid.string());
}

Call reshape_workload_call(const Workload& workload, const Job& job, const JobSource& source) {
  return merge_call(Workload::kind, workload.meta,
                    {{"spec",
                      {{"podSets", encode_pod_sets(source.pod_sets)},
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
  return apply_call(Workload::kind, workload.meta, {{"metadata", owned_by(job.ref())}}, "berth");
}

}  // namespace berth::controller
