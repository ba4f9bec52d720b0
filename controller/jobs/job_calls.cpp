#include "controller/jobs/job_calls.h"

#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kinds/pod_set_site.h"
#include "api/kueue/encode.h"
#include "lifecycle/job/job_patch.h"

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
    if (to != from) patch["spec"]["template"] = lifecycle::pod_set_info_patch(from, to);
  }
  return patch;
}

ApiCall edit_call(const Job& job, const Edit& edit) {
  if (job.stops_in_steps) return merge_call(job.kind->kind(), job.meta, batch_job_patch(job, edit));
  json ops = json::array();
  if (edit.suspended) {
    for (json& op : lifecycle::suspend_ops(*job.kind, job.suspend_depth, *edit.suspended)) ops.push_back(std::move(op));
  }
  if (job.stopping && edit.stopping == false) {
    lifecycle::add_removal(
        ops, (json::json_pointer("/metadata/annotations") / api::annotation::stopping.string()).to_string());
  }
  lifecycle::add_pod_set_ops(ops, job, edit.pods);
  return json_patch_call(job.kind->kind(), job.meta, std::move(ops));
}

}  // namespace

ApiCall suspend_call(const Job& job, const job_action::Suspend& suspend) {
  // A start is in doubt. Only a write that changes something makes a new version, and so rules that start out.
  if (job.suspended) return merge_call(job.kind->kind(), job.meta, {{"metadata", stopping_mark(true)}});
  Edit edit{.suspended = true, .stopping = true};
  if (suspend.restore) edit.pods = suspend.restore->pods;
  return edit_call(job, edit);
}

ApiCall suspend_child_call(const Job& job) { return edit_call(job, {.suspended = true}); }

ApiCall set_queue_call(const Job& job, const Name& queue) {
  return merge_call(job.kind->kind(), job.meta, {{"metadata", {{"labels", {{api::label::queue_name.str(), queue}}}}}});
}

ApiCall clear_start_time_call(const Job& job) {
  return merge_call(job.kind->kind(), job.meta, {{"status", {{"startTime", nullptr}}}}, "status");
}

ApiCall restore_call(const Job& job, const job_action::Restore& restore) {
  return edit_call(job, {.pods = restore.pods, .parallelism = restore.parallelism, .stopping = false});
}

ApiCall start_call(const Job& job, const job_action::Start& start) {
  return edit_call(job, {.suspended = !start.resumes, .pods = start.pods, .parallelism = start.parallelism});
}

// The basis has the owner's UID and not its version, which its own controller changes just as the Workload is made.
ApiCall create_workload_call(const json& workload) {
  const json& metadata = workload["metadata"];
  const Name ns = metadata["namespace"].get<std::string>();
  return {.request = {client::Method::Post, Workload::kind.collection_path(ns), api::to_body(workload)},
          .basis = metadata["ownerReferences"][0]["uid"].get<std::string>() + metadata["name"].get<std::string>()};
}

ApiCall reshape_workload_call(const Workload& workload, std::span<const lifecycle::PodSetDraft> pod_sets,
                              const api::Labels& job_labels) {
  const auto limit = api::parse_positive(job_labels.get(api::label::max_exec_time).str());
  return merge_call(
      Workload::kind, workload.meta,
      {{"spec", {{"podSets", lifecycle::encode_pod_sets(pod_sets)}, {"maximumExecutionTimeSeconds", or_null(limit)}}}});
}

ApiCall relabel_workload_call(const Workload& workload, const job_action::RelabelWorkload& change) {
  json patch = json::object();
  if (change.queue) patch["spec"]["queueName"] = or_null(*change.queue);
  if (change.priority) {
    patch["spec"]["priority"] = change.priority->value;
    patch["spec"]["priorityClassRef"] = or_null(change.priority->source);
  }
  if (change.gated_by) {
    patch["metadata"]["annotations"][api::annotation::admission_gated_by.str()] = or_null(*change.gated_by);
  }
  for (const auto& [key, value] : change.terms ? change.terms->annotations() : api::Labels())
    patch["metadata"]["annotations"][key.str()] = or_null(value);
  return merge_call(Workload::kind, workload.meta, std::move(patch));
}

// An apply, since that adds to the lists of owners and finalizers where a merge patch would replace them.
ApiCall adopt_workload_call(const Workload& workload, const Job& job) {
  return apply_call(Workload::kind, workload.meta, {{"metadata", lifecycle::owned_by(job.ref())}}, "berth");
}

}  // namespace berth::controller
