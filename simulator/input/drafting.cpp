#include "simulator/input/drafting.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/keys.h"
#include "api/kinds/job_kind.h"
#include "controller/gated/group_calls.h"
#include "controller/gated/webhooks.h"
#include "controller/jobs/job_calls.h"
#include "controller/jobs/job_webhooks.h"
#include "scheduler/gangs/planned_pods.h"

namespace berth::simulator {
namespace {

using controller::Review;
using lifecycle::GroupKind;

controller::NamespacePolicy::Terms terms_of(const Name& ns, const Destination& to) {
  return {.managed = to.catalog.namespace_matches(to.config.managed_namespaces, ns),
          .has_default_queue = to.catalog.local_queues.find({ns, controller::default_queue_name}) != nullptr};
}

}  // namespace

void Drafter::review_job(std::string& json, const Object& source) {
  const controller::JobSetting setting{.terms = terms_of(source.key.ns, to_)};
  const auto mutate = [&](const Review& review) { return controller::mutate_job(review, setting, to_.config); };
  const auto validate = [&](const Review& review) {
    const bool labelled = static_cast<bool>(review.object["metadata"]["labels"][api::label::queue_name.str()]);
    return labelled ? controller::validate_job(review, setting, to_.config) : controller::Verdict{};
  };
  pass_webhook(mutate, json, source, notes_);
  pass_webhook(validate, json, source, notes_);
}

void Drafter::review_pods(std::string& json, const Object& source) {
  const controller::gated::Surroundings around{.terms = terms_of(source.key.ns, to_)};
  for (const auto webhook : {controller::gated::mutate, controller::gated::validate}) {
    pass_webhook([&](const Review& review) { return webhook(review, around, to_.config); }, json, source, notes_);
  }
}

bool Drafter::is_queued(const api::Job& job) const {
  return to_.config.has_framework(job.kind->framework()) && lifecycle::is_queued(job, to_.catalog, to_.config);
}

std::string Drafter::draft_job(const api::Job& job, Json json, Submission& out) {
  // One that runs already is to have the Workload that it had while it waited.
  api::Job waiting = job;
  waiting.suspended = true;
  waiting.active = waiting.stopping = false;
  for (api::JobPodSet& pods : waiting.pod_sets) pods.pod_template.info.annotations.erase(api::annotation::workload);

  const lifecycle::JobAction action = lifecycle::next_action({waiting, nullptr, to_.catalog, to_.config});
  if (const auto* wait = std::get_if<lifecycle::job_action::Wait>(&action)) {
    out.obstacle = wait->why;
    return {};
  }
  controller::Call call =
      controller::create_workload_call(job, controller::JobSource::of(job, json, to_.config.features),
                                       std::get<lifecycle::job_action::CreateWorkload>(action).priority, to_.config);
  out.workload = created(call.request.body, job.meta);
  return std::move(call.request.body);
}

void Drafter::draft_pods(std::span<const Pod> pods, const Name& workload, Submission& out) {
  const api::GatedPod& first = *pods.front().gated;
  lifecycle::GroupSituation group{.kind = first.group.empty() ? GroupKind::Lone : GroupKind::Plain,
                                  .workload_name = workload,
                                  .uid = first.group.empty() ? first.meta.uid : Name(),
                                  .catalog = to_.catalog,
                                  .config = to_.config,
                                  .now = to_.now};
  for (const Pod& pod : pods) group.pods.push_back({pod.gated});
  const auto json_of = [&](const Name& uid) {
    return std::ranges::find(pods, uid, [](const Pod& pod) { return pod.gated->meta.uid; })->json;
  };
  draft_group(group, json_of, out);
}

void Drafter::draft_set(const api::PodParent& parent, const std::string& json, std::int32_t index, Submission& out) {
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

void Drafter::draft_group(const lifecycle::GroupSituation& group,
                          const std::function<std::string(const Name&)>& json_of, Submission& out) {
  lifecycle::GroupPlan plan = lifecycle::plan_group(group);
  if (plan.due && !plan.warning) {
    // It gives late pods a moment before it says what is missing.
    lifecycle::GroupSituation later = group;
    later.now = *plan.due;
    plan.warning = lifecycle::plan_group(later).warning;
  }
  const auto* create = std::get_if<lifecycle::group_action::CreateWorkload>(&plan.action);
  if (create == nullptr) {
    out.obstacle = plan.warning ? plan.warning->message : "It has no pods";
    return;
  }
  std::vector<std::string> models;
  for (const lifecycle::Blueprint::PodSet& each : create->blueprint.pod_sets) {
    if (each.model) models.push_back(json_of(each.model->meta.uid));
  }
  const bool is_set = group.kind == GroupKind::Set;
  const controller::Call call = controller::gated::create_workload_call(
      group, *create,
      is_set ? controller::gated::draft_from_parent(*group.parent->type, json_of(group.parent->meta.uid))
             : controller::gated::draft_from_pods(create->blueprint, models));
  out.workload = created(call.request.body, is_set ? group.parent->meta : group.pods.front().pod->meta);
}

cache::Ptr<api::Workload> Drafter::created(std::string_view json, const api::ObjectMeta& owner) {
  api::Workload workload = api::Workload::decode(parser_.parse(json));
  workload.meta.uid = fmt::format("{}-{:x}", owner.uid.str(), workload.meta.key.name.hash());
  workload.meta.generation = 1;
  workload.meta.created = owner.created == Time{} ? to_.now : owner.created;
  return std::make_shared<const api::Workload>(std::move(workload));
}

void Drafter::add_unqueued(const api::PodTemplate& pod, const Name& pod_set, std::int32_t count,
                           Submission& out) const {
  api::Pod made = scheduler::pod_from(pod, out.key.ns, pod.info, to_.catalog);
  made.workload = made.pod_set = made.steered_to = {};
  // A pod from a cluster has its priority, whether or not the input has the class.
  const auto priority = lifecycle::priority_of({}, made.priority == 0 ? pod.priority_class : Name(), to_.catalog);
  if (!priority) out.obstacle = priority.error();
  if (made.gated) out.obstacle = "Its pods have a scheduling gate, and nothing here removes it";
  out.pods.push_back({.name = pod_set, .pod = std::make_shared<const api::Pod>(std::move(made)), .count = count});
}

}  // namespace berth::simulator
