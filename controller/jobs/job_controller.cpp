#include "controller/jobs/job_controller.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kinds/built_in.h"
#include "controller/framework/api_call.h"
#include "controller/framework/metric_notes.h"
#include "controller/workloads/workload_calls.h"

namespace berth::controller {
namespace {

using namespace std::chrono_literals;
namespace job_action = lifecycle::job_action;
using api::Job;
using api::ObjectKey;

constexpr int job_workers = 16;
constexpr auto owner_recheck_interval = 5s;
// A job is often seen a moment before its owner.
constexpr auto patience_with_owner = 5s;

Name owner_uid(const api::Workload& workload) { return workload.meta.controller.value().uid; }

bool is_settled_slice(const api::Workload& workload) { return workload.slice && workload.status.is_finished(); }

}  // namespace

api::Ending owner_not_found() { return {"OwnerNotFound", "The Workload's job is deleted"}; }

class JobController::ActionCalls {
 public:
  ActionCalls(JobController& controller, const Job& job, const api::Workload* workload)
      : controller_(controller), job_(job), key_(job.meta.key), workload_(workload) {}

  ReconcileResult operator()(const job_action::Nothing& /*action*/) const { return {}; }

  ReconcileResult operator()(const job_action::Wait& wait) const {
    const Time now = controller_.ctx_.loop.wall_time();
    controller_.waiting_[key_] = lifecycle::workload_name_of(job_);
    if (controller_.renewal_.is_due(key_, wait.why, now)) {
      controller_.ctx_.events.record({job_.ref(), Event::Type::Warning, std::string(wait.reason), {}, wait.why});
    }
    return {.again_after = controller_.renewal_.next_in(key_, now)};
  }

  ReconcileResult operator()(const job_action::Suspend& suspend) const {
    return edit(suspend_call(job_, suspend), "stop the job", "Stopped", suspend.why);
  }

  ReconcileResult operator()(const job_action::ClearStartTime& /*action*/) const {
    return edit(clear_start_time_call(job_), "clear the job's start time");
  }

  ReconcileResult operator()(const job_action::Restore& restore) const {
    return edit(restore_call(job_, restore), "restore the job's template");
  }

  ReconcileResult operator()(const job_action::Start& start) const {
    if (!start.resumes) return edit(start_call(job_, start), "give the job its admission");
    if (controller_.ctx_.may_act()) controller_.notes_[key_].started_at = job_.meta.resource_version;
    return edit(start_call(job_, start), "start the job", "Started",
                fmt::format("Admitted by clusterQueue {}", start.cluster_queue.str()));
  }

  ReconcileResult operator()(const job_action::CreateWorkload& create) const {
    if (source() == nullptr) return fetch_source();
    const ObjectKey created{key_.ns, lifecycle::workload_name_of(job_)};
    ReconcileResult made =
        send(create_workload_call(lifecycle::build_workload(job_, *source(), create.priority, controller_.ctx_.config)),
             "create the job's Workload", "CreatedWorkload", fmt::format("Created Workload: {}", created.string()));
    for (const std::string& sentence : source()->unsupported) {
      made.call.value().events.push_back(
          {job_.ref(), Event::Type::Warning, api::condition::unsupported.string(), {}, sentence});
    }
    return made;
  }

  ReconcileResult operator()(const job_action::ReshapeWorkload& /*action*/) const {
    if (source() == nullptr) return fetch_source();
    return update(reshape_workload_call(*workload_, source()->pod_sets, job_.meta.labels));
  }

  ReconcileResult operator()(const job_action::RelabelWorkload& change) const {
    return update(relabel_workload_call(*workload_, change));
  }

  ReconcileResult operator()(const job_action::AdoptWorkload& /*action*/) const {
    return update(adopt_workload_call(*workload_, job_));
  }

  ReconcileResult operator()(const job_action::DeleteWorkload& /*action*/) const {
    return send(delete_call(api::ref_of(*workload_)), "delete the job's Workload", "DeletedWorkload",
                fmt::format("Deleted not matching Workload: {}", workload_->meta.key.string()));
  }

  ReconcileResult operator()(const job_action::CreateSlice& create) const {
    if (source() == nullptr) return fetch_source();
    const api::ObjectKey created{key_.ns, lifecycle::slice_name_after(*workload_, job_)};
    return send(create_workload_call(
                    lifecycle::build_slice(job_, *source(), *workload_, create.counts, controller_.ctx_.config)),
                "create the job's Workload", "CreatedWorkload", fmt::format("Created Workload: {}", created.string()));
  }

  ReconcileResult operator()(const job_action::ResizeSlice& resize) const {
    return send(resize_call(*resize.slice, resize.counts), "resize the job's Workload", {}, {});
  }

  // Growth may have been admitted meanwhile, and is then the Workload that the job runs under.
  ReconcileResult operator()(const job_action::DeleteSlice& remove) const {
    return send(delete_version_call(api::Workload::kind, remove.slice->meta), "delete a Workload of the job", {}, {});
  }

  ReconcileResult operator()(const job_action::SuspendChild& /*action*/) const {
    return send(suspend_child_call(job_), "stop the job", "Suspended", "The job that it descends from is not admitted");
  }

  ReconcileResult put_in(const Name& queue) const {
    return send(set_queue_call(job_, queue), "give the job its queue label", "Queued",
                fmt::format("Put in queue {}, since no other job's Workload counts it", queue.str()));
  }

 private:
  ReconcileResult send(ApiCall call, std::string_view purpose, std::string_view reason, std::string_view note) const {
    return {.call = with_events(std::move(call), controller_.ctx_.events, {job_.ref()}, purpose, reason, note)};
  }

  // A write to the job itself. After a lasting refusal, only dry runs are sent.
  ReconcileResult edit(ApiCall call, std::string_view purpose, std::string_view reason = {},
                       std::string_view note = {}) const {
    if (controller_.refusals_.is_lasting(key_)) return {};
    ReconcileResult made = send(std::move(call), purpose, reason, note);
    if (!job_.suspended) return made;
    ApiCall& sent = made.call.value();
    sent.then = [&controller = controller_, job = controller_.jobs_.get(key_), request = sent.request,
                 warn = std::move(sent.then)](const client::Response& response) {
      warn(response);
      if (controller.jobs_.get(job->meta.key) != job) return;
      controller.refusals_.note(job->meta.key, response, [request] { return request; });
    };
    return made;
  }

  ReconcileResult update(ApiCall call) const {
    return send(std::move(call), "update the job's Workload", "UpdatedWorkload",
                fmt::format("Updated Workload {} to match the job", workload_->meta.key.string()));
  }

  // Null unless it is of the version in the store.
  const lifecycle::JobSource* source() const {
    const std::optional<lifecycle::JobSource>& kept = controller_.notes_[key_].source;
    return kept && kept->resource_version == job_.meta.resource_version ? &*kept : nullptr;
  }

  ReconcileResult fetch_source() const {
    // The reply was ahead of the store, whose next event brings another reconcile.
    if (controller_.notes_[key_].fetched_at == job_.meta.resource_version) return {};
    const auto keep = [&controller = controller_, key = key_, version = job_.meta.resource_version](Json json) {
      if (!json || !controller.jobs_.get(key)) return;
      WriteState& notes = controller.notes_[key];
      notes.source = lifecycle::JobSource::of(controller.with_runtime(json), json, controller.ctx_.config.features);
      notes.fetched_at = version;
    };
    return {.call = fetch_call(controller_.kind_.kind(), key_, keep)};
  }

  JobController& controller_;
  const Job& job_;
  const ObjectKey& key_;
  const api::Workload* workload_;
};

JobController::JobController(const api::JobKind& kind, ControllerContext& ctx, QueueEventHandlers& handlers,
                             NamespacePolicy& namespaces, OwnerGraph& owner_graph, JobControllers::Hooks hooks)
    : kind_(kind),
      ctx_(ctx),
      handlers_(handlers),
      namespaces_(namespaces),
      owner_graph_(owner_graph),
      hooks_(std::move(hooks)),
      jobs_(ctx.informers, {.stage = stage::jobs,
                            .decode = [this](Json json) { return decode(json); },
                            .need = &kind == &api::batch_job() ? informers::Need::Required : informers::Need::Optional,
                            .kind = kind.kind()}),
      refusals_(ctx, [this](const ObjectKey& key) { enqueue(key); }),
      reconciler_(ctx, kind.name.string(), job_workers, [this](const ObjectKey& key) { return reconcile(key); }) {
  if (kind.needs_runtime) runtimes_.emplace(ctx, [this](const ObjectKey& key) { follow_runtime(key); });
  owner_graph.follow(jobs_, kind.kind(), OwnerGraph::KindRole::Queued, [this](const ObjectKey& key) { enqueue(key); });
  jobs_.on_change([this](const auto& before, const auto& after) { follow_job(before, after); });
  handlers.workloads.on_change([this](const auto& before, const auto& after) { follow_workload(before, after); });
  handlers.on_unstored([this](const api::Workload& workload) {
    if (const std::optional<ObjectKey> job = owner_key(workload.meta)) reconciler_.add(*job);
  });
  namespaces.on_change([this](const Name& ns) { enqueue_namespace(ns); });
  handlers.on_class_or_flavor_added([this] {
    for (const auto& [job, workload] : waiting_) reconciler_.add(job);
  });
}

std::optional<ObjectKey> JobController::owner_key(const api::ObjectMeta& meta) const {
  if (!meta.controller || !api::refers_to(*meta.controller, kind_.kind())) return std::nullopt;
  return ObjectKey{meta.key.ns, meta.controller->name};
}

Job JobController::with_runtime(Json json) {
  if (!runtimes_) return Job::decode(kind_, json);
  const api::ObjectMeta meta = api::decode_meta(json);
  return Job::decode(kind_, json, runtimes_->find(meta, api::TrainingRuntime::named_by(json, meta.key.ns)));
}

// Keeping the source of a job that is about to get a Workload, or may grow, saves fetching it.
Job JobController::decode(Json json) {
  Job job = with_runtime(json);
  const bool needs_a_workload = job.suspended && !owned_.contains(job.meta.key);
  if ((needs_a_workload || job.is_elastic) && !job.pod_sets.empty() && !job.queue().empty())
    notes_[job.meta.key].source = lifecycle::JobSource::of(job, json, ctx_.config.features);
  return job;
}

void JobController::follow_runtime(const ObjectKey& job) {
  if (!job.name.empty()) return reconciler_.add(job);
  jobs_.for_each([this](const JobPtr& each) {
    if (each->origin) reconciler_.add(each->meta.key);
  });
}

// Returns whether the job's runtime had changed.
bool JobController::decode_again(const Job& job) {
  if (!job.origin || runtimes_.value().find(job.meta, job.origin->runtime_ref) == job.runtime()) return false;
  if (const auto notes = notes_.find(job.meta.key); notes != notes_.end())
    notes->second = {.started_at = notes->second.started_at};
  JsonParser parser;
  jobs_.overwrite(decode(parser.parse(job.origin->json)));
  return true;
}

void JobController::follow_job(const JobPtr& before, const JobPtr& after) {
  const Job& job = *(after ? after : before);
  const ObjectKey& key = job.meta.key;
  if (!after) mark_gone(key, job.meta.uid, job.ending);
  if (before && after && before->meta.resource_version == after->meta.resource_version) return enqueue(key);
  // Whatever a job with a Workload has noted is of an older version, unless it is elastic.
  if (!after || after->ending || (owned_.contains(key) && !after->is_elastic)) notes_.erase(key);
  refusals_.forget(key);
  enqueue(key);
}

void JobController::enqueue(const ObjectKey& job) {
  for (const Owned& owned : owned_under(job)) {
    if (!is_settled_slice(*owned.workload)) hooks_.report_changed(owned.workload->meta.key);
  }
  reconciler_.add(job);
}

void JobController::follow_workload(const WorkloadPtr& before, const WorkloadPtr& after) {
  const std::optional<ObjectKey> was = before ? owner_key(before->meta) : std::nullopt;
  const std::optional<ObjectKey> is = after ? owner_key(after->meta) : std::nullopt;
  if (was && was == is && owner_uid(*before) == owner_uid(*after)) {
    std::ranges::find(owned_.at(*is), before, &Owned::workload)->workload = after;
    reconciler_.add(*is);
    return;
  }
  if (was) {
    std::erase_if(owned_.at(*was), [&](const Owned& owned) { return owned.workload == before; });
    if (owned_.at(*was).empty()) owned_.erase(*was);
    reconciler_.add(*was);
  }
  if (is) {
    owned_[*is].push_back({.workload = after});
    if (const JobPtr job = before ? nullptr : jobs_.get(*is))
      metrics::note_workload_creation(ctx_, kind_.name.str(), job->meta, after->meta);
    if (const auto notes = notes_.find(*is); notes != notes_.end() && notes->second.started_at.empty())
      notes_.erase(notes);
    reconciler_.add(*is);
  }
  const ObjectKey& key = (after ? after : before)->meta.key;
  for (const auto& [job, workload] : waiting_) {
    if (workload == key.name && job.ns == key.ns) reconciler_.add(job);
  }
}

void JobController::enqueue_namespace(const Name& ns) {
  jobs_.for_each([&](const JobPtr& job) {
    if (job->meta.key.ns == ns && !job->ending) reconciler_.add(job->meta.key);
  });
}

ReconcileResult JobController::reconcile(const ObjectKey& key) {
  const JobPtr job = jobs_.get(key);
  if (waiting_.erase(key) == 0 || !job) renewal_.forget(key);
  if (!job) overdue_.forget(key);
  if (std::optional<ReconcileResult> step = find_missing_owner(key, job)) return std::move(*step);
  if (!job || decode_again(*job)) return {};
  // A job that has a Workload of its own is not treated as a child.
  if (std::ranges::none_of(owned_under(key),
                           [&](const Owned& owned) { return owner_uid(*owned.workload) == job->meta.uid; })) {
    const OwnerGraph::QueuedAncestor ancestor = owner_graph_.trace(*job);
    if (ancestor.state != OwnerGraph::AncestorState::Free) return reconcile_child(*job, ancestor);
    if (const Name queue = missed_queue(*job, ancestor); !queue.empty())
      return ActionCalls(*this, *job, nullptr).put_in(queue);
  }

  const lifecycle::OwnedWorkloads owned = workloads_of(*job);
  if (const api::Workload* needless = owned.needless) {
    const ActionCalls calls(*this, *job, needless);
    return needless->slice ? calls(job_action::DeleteSlice{needless}) : calls(job_action::DeleteWorkload{});
  }

  const cache::Context::View queues(handlers_.context());
  const lifecycle::JobInputs inputs =
      inputs_of(*job, handlers_.as_decided(owned.current), owned.growth, queues->catalog());
  await_stop(inputs);
  lifecycle::JobAction action = lifecycle::next_action(inputs);
  // A start that is no longer wanted may yet be stored. A write to the same version settles which of the two was.
  if (may_have_started(*job) && !std::holds_alternative<job_action::Start>(action)) {
    action = job_action::Suspend{"The job's admission ended as it was being started"};
  }
  return std::visit(ActionCalls(*this, *job, owned.current), action);
}

ReconcileResult JobController::reconcile_child(const Job& child, const OwnerGraph::QueuedAncestor& ancestor) {
  const ActionCalls steps(*this, child, nullptr);
  if (ancestor.has_queued_ancestor()) {
    notes_.erase(child.meta.key);
    const bool admitted = ancestor.state == OwnerGraph::AncestorState::Admitted;
    const Job* parent = ancestor.is_queued_parent ? owner_graph_.find_job(ancestor.reference.uid) : nullptr;
    return std::visit(steps, lifecycle::next_action_of_child(child, admitted, parent));
  }
  const cache::Context::View queues(handlers_.context());
  if (child.ending || child.meta.deleted || !lifecycle::is_queued(child, queues->catalog(), ctx_.config)) return {};
  const Duration patience = child.meta.created + patience_with_owner - ctx_.loop.wall_time();
  if (patience > Duration{}) return {.again_after = patience};
  return steps(job_action::Wait{fmt::format("Berth has not seen {} {}, which it descends from and which may be queued",
                                            ancestor.reference.kind.str(), ancestor.reference.name.str())});
}

// The queue that the webhook would give the job now: it may have been made while Berth was down, or under an owner
// that has since been taken off. Empty if there is none.
Name JobController::missed_queue(const Job& job, const OwnerGraph::QueuedAncestor& ancestor) const {
  if (!job.queue().empty() || job.ending || job.meta.deleted || job.exempt) return {};
  // A child that was left suspended is not started before whoever made it asks for that.
  if (ancestor.is_uncounted && job.suspended) return {};
  if (!ancestor.inherited_queue.empty()) return ancestor.inherited_queue;
  const bool is_due = namespaces_.follows_default_queue(job.meta) && namespaces_.settings_of(job.meta.key.ns).managed &&
                      (ancestor.is_uncounted || !owner_graph_.belongs_to_job(job.meta, kind_.name.str()));
  return is_due ? lifecycle::default_queue_name : Name();
}

// Only the operator can stop the pods, and their quota stays charged until it has. So all that is left is to say so.
void JobController::await_stop(const lifecycle::JobInputs& inputs) {
  const ObjectKey& key = inputs.job.meta.key;
  const Time now = ctx_.loop.wall_time();
  const std::optional<Time> deadline = lifecycle::stop_deadline(inputs);
  if (!deadline || *deadline > now) {
    overdue_.forget(key);
    if (deadline) reconciler_.add_after(key, *deadline - now);
    return;
  }
  static const Name reason = "NotStopped";
  const auto note_for = [&](const Name& ns) {
    return fmt::format(
        "{} was evicted more than {} ago, but {}, so it keeps its quota", api::mention(kind_.name.str(), key, ns),
        format_duration(ctx_.config.scheduler.replan_timeout),
        inputs.job.suspended ? "its operator has not stopped its pods" : "Berth has not been able to suspend it");
  };
  const std::string note = note_for(key.ns);
  if (overdue_.is_due(key, note, now)) {
    hooks_.warn_job_of(*inputs.workload, reason, note);
    const Name preemptor = api::preemptor_uid(*inputs.workload);
    handlers_.workloads.for_each([&](const WorkloadPtr& other) {
      if (other->meta.uid != preemptor || other->status.reservation() != nullptr) return;
      hooks_.warn_job_of(*other, reason, "Waiting for a job that it preempted: " + note_for(other->meta.key.ns));
    });
  }
  reconciler_.add_after(key, overdue_.next_in(key, now));
}

// The store may merely be behind, so only the API server can say that a job which was never seen is gone.
std::optional<ReconcileResult> JobController::find_missing_owner(const ObjectKey& key, const JobPtr& job) {
  const std::vector<Owned>& owned = owned_under(key);
  const auto missing = std::ranges::find_if(owned, [&](const Owned& entry) {
    return !entry.ending && !entry.workload->status.is_finished() &&
           (!job || job->meta.uid != owner_uid(*entry.workload));
  });
  if (missing == owned.end()) {
    seen_alive_.erase(key);
    return std::nullopt;
  }
  if (const auto seen = seen_alive_.find(key);
      seen != seen_alive_.end() && ctx_.loop.now() < seen->second + owner_recheck_interval) {
    return ReconcileResult{.again_after = owner_recheck_interval};
  }
  const auto confirm = [this, key, uid = owner_uid(*missing->workload)](Json stored) {
    if (stored["metadata"]["uid"].name() != uid) return mark_gone(key, uid, std::nullopt);
    jobs_.expect();
    seen_alive_[key] = ctx_.loop.now();
  };
  return ReconcileResult{.call = fetch_call(kind_.kind(), key, confirm)};
}

void JobController::mark_gone(const ObjectKey& key, const Name& uid, const std::optional<api::Ending>& ending) {
  const auto found = owned_.find(key);
  if (found == owned_.end()) return;
  for (Owned& owned : found->second) {
    if (owner_uid(*owned.workload) != uid) continue;
    owned.ending = ending.value_or(owner_not_found());
    hooks_.report_changed(owned.workload->meta.key);
  }
}

const std::vector<JobController::Owned>& JobController::owned_under(const ObjectKey& job) const {
  static const std::vector<Owned> none;
  const auto found = owned_.find(job);
  return found == owned_.end() ? none : found->second;
}

lifecycle::OwnedWorkloads JobController::workloads_of(const Job& job) const {
  std::vector<const api::Workload*> all;
  for (const Owned& owned : owned_under(job.meta.key)) {
    if (owner_uid(*owned.workload) == job.meta.uid) all.push_back(owned.workload.get());
  }
  lifecycle::OwnedWorkloads owned = lifecycle::OwnedWorkloads::sort(job, all);
  if (all.empty() && !job.ending)
    owned.current = handlers_.workloads.get({job.meta.key.ns, lifecycle::workload_name_of(job)}).get();
  return owned;
}

lifecycle::JobInputs JobController::inputs_of(const Job& job, const api::Workload* workload,
                                              const api::Workload* growth, const cache::QueueCatalog& catalog) const {
  return {.job = job,
          .workload = workload,
          .catalog = catalog,
          .config = ctx_.config,
          .has_running_child = job.leaves_children && owner_graph_.has_running_child(job.meta.uid),
          .growth = growth,
          .sizes_of_children = owner_graph_.sizes_of_children(job)};
}

bool JobController::may_have_started(const Job& job) const {
  const auto found = notes_.find(job.meta.key);
  return found != notes_.end() && found->second.started_at == job.meta.resource_version &&
         !refusals_.is_lasting(job.meta.key);
}

std::optional<lifecycle::JobReport> JobController::report(const api::Workload& workload,
                                                          const cache::QueueCatalog& catalog) const {
  const ObjectKey key = owner_key(workload.meta).value();
  const JobPtr job = jobs_.get(key);
  if (!job || job->meta.uid != owner_uid(workload)) {
    for (const Owned& owned : owned_under(key)) {
      if (owned.workload.get() == &workload && owned.ending) return lifecycle::JobReport{.ending = owned.ending};
    }
    return std::nullopt;
  }
  const bool cleans_up = job->cleans_up && workload.status.is_admitted() && !workload.meta.deleted;
  if (job->meta.deleted && !cleans_up) return lifecycle::JobReport{.ending = job->ending.value_or(owner_not_found())};
  if (job->awaits_runtime)
    return lifecycle::JobReport{.pods_ready = workload.status.conditions.is_true(api::condition::pods_ready)};
  const lifecycle::OwnedWorkloads owned = workloads_of(*job);
  if (owned.current != &workload)
    return lifecycle::JobReport{.ending = workload.slice ? job->ending : std::nullopt, .stopped = true};
  lifecycle::JobReport report = lifecycle::report_on(inputs_of(*job, &workload, owned.growth, catalog));
  report.stopped &= !may_have_started(*job);
  if (refusals_.is_lasting(key) && !job->active) {
    report.stopped = true;
    report.on_hold = fmt::format("The API server refuses to update the job: {}", refusals_.find(key)->why);
  }
  return report;
}

}  // namespace berth::controller
