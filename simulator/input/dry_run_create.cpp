#include "simulator/input/dry_run_create.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kinds/job_kind.h"
#include "api/kueue/encode.h"
#include "lifecycle/podgroup/group_draft.h"
#include "lifecycle/webhooks/gated_webhooks.h"
#include "lifecycle/webhooks/job_webhooks.h"
#include "scheduler/gangs/planned_pods.h"

namespace berth::simulator {
namespace {

using lifecycle::AdmissionRequest;
using lifecycle::GroupKind;

lifecycle::NamespaceSettings settings_of(const Name& ns, const Destination& to) {
  return {.managed = to.catalog.namespace_matches(to.config.managed_namespaces, ns),
          .has_default_queue = to.catalog.local_queues.find({ns, lifecycle::default_queue_name}) != nullptr};
}

}  // namespace

void DryRunCreate::review_job(std::string& json, const Object& source) {
  const lifecycle::WebhookContext context{.ns = settings_of(source.key.ns, to_)};
  const auto mutate = [&](const AdmissionRequest& request) {
    return lifecycle::mutate_job(request, context, to_.config);
  };
  const auto validate = [&](const AdmissionRequest& request) {
    const bool labelled = static_cast<bool>(request.object["metadata"]["labels"][api::label::queue_name.str()]);
    return labelled ? lifecycle::validate_job(request, context, to_.config) : lifecycle::AdmissionResponse{};
  };
  pass_webhook(mutate, json, source, notes_);
  pass_webhook(validate, json, source, notes_);
}

void DryRunCreate::review_pods(std::string& json, const Object& source) {
  const lifecycle::WebhookContext context{.ns = settings_of(source.key.ns, to_)};
  for (const auto webhook : {lifecycle::mutate_gated, lifecycle::validate_gated}) {
    pass_webhook([&](const AdmissionRequest& request) { return webhook(request, context, to_.config); }, json, source,
                 notes_);
  }
}

bool DryRunCreate::is_queued(const api::Job& job) const {
  return to_.config.has_framework(job.kind->framework()) && lifecycle::is_queued(job, to_.catalog, to_.config);
}

void DryRunCreate::draft_job(const api::Job& job, Json json, Submission& out) {
  // A job that runs already is to have the Workload that it had while it waited.
  api::Job waiting = job;
  waiting.suspended = true;
  waiting.active = waiting.stopping = false;
  for (api::JobPodSet& pods : waiting.pod_sets) pods.pod_template.info.annotations.erase(api::annotation::workload);

  const lifecycle::JobAction action = lifecycle::next_action({waiting, nullptr, to_.catalog, to_.config});
  if (const auto* wait = std::get_if<lifecycle::job_action::Wait>(&action))
    return out.set_obstacle(wait->why, wait->lacks_priority_class);
  const lifecycle::Priority& priority = std::get<lifecycle::job_action::CreateWorkload>(action).priority;
  const auto source = lifecycle::JobSource::of(job, json, to_.config.features);
  out.workload = created(decode(lifecycle::build_workload(job, source, priority, to_.config)), job.meta);
}

void DryRunCreate::draft_pods(std::span<const PodManifest> pods, const Name& workload, Submission& out) {
  const api::GatedPod& first = *pods.front().gated;
  lifecycle::GroupInputs group{.kind = first.group.empty() ? GroupKind::Lone : GroupKind::Plain,
                               .workload_name = workload,
                               .uid = first.group.empty() ? first.meta.uid : Name(),
                               .catalog = to_.catalog,
                               .config = to_.config,
                               .now = to_.now};
  for (const PodManifest& pod : pods) group.pods.push_back({pod.gated});
  const auto json_of = [&](const Name& uid) {
    return std::ranges::find(pods, uid, [](const PodManifest& pod) { return pod.gated->meta.uid; })->json;
  };
  draft_group(group, json_of, out);
}

void DryRunCreate::draft_set(const api::PodParent& parent, const std::string& json, std::int32_t index,
                             Submission& out) {
  draft_group(
      {.kind = GroupKind::Set,
       .workload_name = parent.workload_name(index),
       .parent = &parent,
       .index = index,
       .catalog = to_.catalog,
       .config = to_.config,
       .now = to_.now},
      [&](const Name& /*uid*/) { return json; }, out);
}

void DryRunCreate::draft_group(const lifecycle::GroupInputs& group,
                               const std::function<std::string(const Name&)>& json_of, Submission& out) {
  lifecycle::GroupPlan plan = lifecycle::plan_group(group);
  if (plan.due && !plan.warning) {
    // The plan gives late pods a moment before it says what is missing.
    lifecycle::GroupInputs later = group;
    later.now = *plan.due;
    plan.warning = lifecycle::plan_group(later).warning;
  }
  const auto* create = std::get_if<lifecycle::group_action::CreateGroupWorkload>(&plan.action);
  if (create == nullptr && plan.warning)
    return out.set_obstacle(plan.warning->message, plan.warning->lacks_priority_class);
  if (create == nullptr) return out.set_obstacle("The group has no pods");
  std::vector<std::string> models;
  for (const lifecycle::DesiredWorkload::DesiredPodSet& each : create->desired.pod_sets) {
    if (each.model) models.push_back(json_of(each.model->meta.uid));
  }
  const bool is_set = group.kind == GroupKind::Set;
  const nlohmann::json workload = lifecycle::build_workload(
      group, *create,
      is_set ? lifecycle::draft_from_parent(*group.parent, group.index, json_of(group.parent->meta.uid))
             : lifecycle::draft_from_pods(create->desired, models));
  out.workload = created(decode(workload), is_set ? group.parent->meta : group.pods.front().pod->meta);
}

api::Workload DryRunCreate::decode(const nlohmann::json& workload) {
  return api::Workload::decode(parser_.parse(api::to_body(workload)));
}

cache::Ptr<api::Workload> DryRunCreate::created(api::Workload workload, const api::ObjectMeta& owner) const {
  workload.meta.uid = fmt::format("{}-{:x}", owner.uid.str(), workload.meta.key.name.hash());
  workload.meta.generation = 1;
  // Nothing resizes a job in a simulation.
  workload.slice.reset();
  workload.meta.created = owner.created == Time{} ? to_.now : owner.created;
  return std::make_shared<const api::Workload>(std::move(workload));
}

void DryRunCreate::add_unqueued(const api::PodTemplate& pod, const Name& pod_set, std::int32_t count,
                                Submission& out) const {
  api::Pod made = scheduler::pod_from(pod, out.key.ns, pod.info, to_.catalog);
  made.workload = made.pod_set = made.ungated_to = {};
  // A pod from a cluster has its priority, whether or not the input has the class.
  if (made.priority == 0 && !pod.priority_class.empty() && to_.catalog.priority_class_of(pod) == nullptr)
    out.set_obstacle(fmt::format("PriorityClass {} doesn't exist", pod.priority_class.str()),
                     /*is_missing_class=*/true);
  if (made.gated) out.set_obstacle("The pods have a scheduling gate, and nothing in a simulation removes it");
  out.pods.push_back({.name = pod_set, .pod = std::make_shared<const api::Pod>(std::move(made)), .count = count});
}

}  // namespace berth::simulator
