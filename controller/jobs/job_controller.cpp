#include "controller/jobs/job_controller.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/keys.h"
#include "controller/writes/calls.h"

namespace berth::controller {
namespace {

using namespace std::chrono_literals;
namespace job_action = scheduler::job_action;
using api::Job;
using api::Name;
using api::ObjectKey;
using client::Outcome;

constexpr int workers = 16;
constexpr int deepest_nesting = 10;
constexpr auto owner_recheck_interval = 5s;

std::optional<ObjectKey> owner_key(const api::ObjectMeta& meta) {
  if (!meta.controller || !meta.controller->is(Job::kind)) return std::nullopt;
  return ObjectKey{meta.key.ns, meta.controller->name};
}

Name owner_uid(const api::Workload& workload) { return workload.meta.controller.value().uid; }

api::Ending owner_not_found() { return {"OwnerNotFound", "The Workload's Job is deleted"}; }

// Deleting a Job with the `Orphan` policy takes the owner reference off its Workload.
bool is_orphan(const api::Workload& workload) {
  return !workload.meta.controller && workload.meta.labels.contains(api::label::job_uid) &&
         workload.meta.has_finalizer(api::in_use_finalizer);
}

Name expected_workload(const Job& job) {
  return job.prebuilt_workload.empty() ? api::workload_name_for(Job::kind, job.meta) : job.prebuilt_workload;
}

Call fetch_call(const ObjectKey& job, std::function<void(const client::Response&)> then) {
  return {.request = {.path = Job::kind.path(job)}, .then = std::move(then)};
}

}  // namespace

class JobController::Steps {
 public:
  Steps(JobController& controller, const Job& job, const api::Workload* workload)
      : controller_(controller), job_(job), key_(job.meta.key), workload_(workload) {}

  Step operator()(const job_action::Nothing& /*action*/) const { return {}; }

  Step operator()(const job_action::Wait& wait) const {
    const api::Time now = controller_.runtime_.loop.wall_time();
    controller_.waiting_[key_] = expected_workload(job_);
    if (controller_.reminders_.is_due(key_, wait.why, now)) {
      controller_.runtime_.events.record({api::ref_of(job_), Event::Type::Warning, "Pending", {}, wait.why});
    }
    return {.again_after = controller_.reminders_.next_in(key_, now)};
  }

  Step operator()(const job_action::Suspend& suspend) const {
    return step(suspend_call(job_), "stop the Job", "Stopped", suspend.why);
  }

  Step operator()(const job_action::ClearStartTime& /*action*/) const {
    return step(clear_start_time_call(job_), "clear the Job's start time");
  }

  Step operator()(const job_action::Restore& restore) const {
    return step(restore_call(job_, restore), "restore the Job's template");
  }

  Step operator()(const job_action::Start& start) const {
    controller_.notes_[key_].started_at = job_.meta.resource_version;
    return step(start_call(job_, start), "start the Job", "Started",
                fmt::format("Admitted by clusterQueue {}", start.cluster_queue.str()));
  }

  Step operator()(const job_action::CreateWorkload& create) const {
    if (source() == nullptr) return fetch_source();
    const ObjectKey created{key_.ns, expected_workload(job_)};
    return step(create_workload_call(job_, *source(), create.priority, controller_.runtime_.config),
                "create the Job's Workload", "CreatedWorkload", fmt::format("Created Workload: {}", created.string()));
  }

  Step operator()(const job_action::ReshapeWorkload& /*action*/) const {
    if (source() == nullptr) return fetch_source();
    return update(reshape_workload_call(*workload_, job_, *source(), controller_.runtime_.config.features));
  }

  Step operator()(const job_action::RelabelWorkload& change) const {
    return update(relabel_workload_call(*workload_, change));
  }

  Step operator()(const job_action::AdoptWorkload& /*action*/) const {
    return update(adopt_workload_call(*workload_, job_));
  }

  Step operator()(const job_action::DeleteWorkload& /*action*/) const {
    return step(delete_call(api::ref_of(*workload_)), "delete the Job's Workload", "DeletedWorkload",
                fmt::format("Deleted not matching Workload: {}", workload_->meta.key.string()));
  }

  Step operator()(const job_action::SuspendChild& /*action*/) const {
    return step(suspend_child_call(job_), "stop the Job", "Suspended", "The Job that it descends from is not admitted");
  }

 private:
  // The Job gets the event once the call is done, and a warning if the API server refuses it.
  Step step(Call call, std::string_view purpose, std::string reason = {}, std::string note = {}) const {
    if (!reason.empty())
      call.events.push_back({.regarding = api::ref_of(job_), .reason = std::move(reason), .note = std::move(note)});
    call.then = [&events = controller_.runtime_.events, job = api::ref_of(job_),
                 purpose](const client::Response& response) {
      if (response.outcome() != Outcome::Refused) return;
      events.record(
          {job, Event::Type::Warning, "Refused", {}, fmt::format("Could not {}: {}", purpose, response.describe())});
    };
    return {.call = std::move(call)};
  }

  Step update(Call call) const {
    return step(std::move(call), "update the Job's Workload", "UpdatedWorkload",
                fmt::format("Updated Workload {} to match the Job", workload_->meta.key.string()));
  }

  // Null unless it is of the version in the store.
  const JobSource* source() const {
    const std::optional<JobSource>& kept = controller_.notes_[key_].source;
    return kept && kept->resource_version == job_.meta.resource_version ? &*kept : nullptr;
  }

  Step fetch_source() const {
    // The reply was ahead of the store, whose next event brings another look.
    if (controller_.notes_[key_].fetched_at == job_.meta.resource_version) return {};
    return {.call = fetch_call(key_, [&controller = controller_, key = key_,
                                      version = job_.meta.resource_version](const client::Response& response) {
              if (response.outcome() != Outcome::Done || !controller.jobs_.get(key)) return;
              Notes& notes = controller.notes_[key];
              notes.source = JobSource::decode(api::JsonParser().parse(response.body));
              notes.fetched_at = version;
            })};
  }

  JobController& controller_;
  const Job& job_;
  const ObjectKey& key_;
  const api::Workload* workload_;
};

JobController::JobController(Runtime& runtime, QueueFeed& feed, Hooks hooks)
    : runtime_(runtime),
      feed_(feed),
      hooks_(std::move(hooks)),
      jobs_(runtime.informers, {.stage = stage::jobs, .decode = [this](api::Json json) { return decode(json); }}),
      reconciler_(runtime, "Job", workers, [this](const ObjectKey& key) { return reconcile(key); }) {
  jobs_.on_change([this](const auto& before, const auto& after) { follow_job(before, after); });
  feed.workloads.on_change([this](const auto& before, const auto& after) { follow_workload(before, after); });
  feed.namespaces.on_change([this](const auto& before, const auto& after) {
    if (after && (!before || before->meta.labels != after->meta.labels)) review_namespace(after->meta.key.name);
  });
  const auto on_arrival = [this](const auto& before, const auto& /*after*/) {
    if (!before) review_waiting();
  };
  feed.workload_priority_classes.on_change(on_arrival);
  feed.priority_classes.on_change(on_arrival);
  feed.flavors.on_change(on_arrival);
}

// Keeping the source of a Job that is about to get a Workload saves fetching it.
Job JobController::decode(api::Json json) {
  Job job = Job::decode(json);
  if (job.suspended && !job.ending && !job.queue().empty() && !owned_.contains(job.meta.key)) {
    notes_[job.meta.key].source = JobSource::decode(json);
  }
  return job;
}

void JobController::follow_job(const JobPtr& before, const JobPtr& after) {
  const Job& job = *(after ? after : before);
  const ObjectKey& key = job.meta.key;
  if (!after) mark_gone(key, job.meta.uid, job.ending);
  // Whatever a Job with a Workload has noted is of an older version.
  if (!after || after->ending || owned_.contains(key)) notes_.erase(key);
  if (after && (!before || before->queue() != after->queue())) hooks_.queueing_changed(job.meta.uid);
  for (const Owned& owned : owned_under(key)) hooks_.report_changed(owned.workload->meta.key);
  reconciler_.add(key);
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
    if (const auto notes = notes_.find(*is); notes != notes_.end() && notes->second.started_at.empty())
      notes_.erase(notes);
    reconciler_.add(*is);
  }
  const ObjectKey& key = (after ? after : before)->meta.key;
  for (const auto& [job, workload] : waiting_) {
    if (workload == key.name && job.ns == key.ns) reconciler_.add(job);
  }
}

void JobController::review_namespace(const Name& ns) {
  jobs_.for_each([&](const JobPtr& job) {
    if (job->meta.key.ns != ns || job->ending) return;
    hooks_.queueing_changed(job->meta.uid);
    reconciler_.add(job->meta.key);
  });
}

void JobController::review_waiting() {
  for (const auto& [job, workload] : waiting_) reconciler_.add(job);
}

void JobController::review_children(const ObjectKey& ancestor) {
  if (const auto children = children_.extract(ancestor)) {
    for (const ObjectKey& child : children.mapped()) reconciler_.add(child);
  }
}

Step JobController::reconcile(const ObjectKey& key) {
  review_children(key);
  const JobPtr job = jobs_.get(key);
  if (waiting_.erase(key) == 0 || !job) reminders_.forget(key);
  if (std::optional<Step> step = find_missing_owner(key, job)) return std::move(*step);
  if (!job) return {};
  if (const JobPtr ancestor = queued_ancestor(*job)) return reconcile_child(*job, *ancestor);

  const WorkloadPtr workload = workload_of(*job);
  for (const Owned& owned : owned_under(key)) {
    const api::Workload& other = *owned.workload;
    if (owned.workload == workload || owner_uid(other) != job->meta.uid || other.meta.deleted) continue;
    return Steps(*this, *job, &other)(job_action::DeleteWorkload{});
  }

  const cache::Context::View queues(feed_.context());
  scheduler::JobAction action = scheduler::next_action({*job, workload.get(), queues->catalog(), runtime_.config});
  // A start that is no longer wanted may yet be stored. A write to the same version settles which of the two was.
  if (may_have_started(*job) && !std::holds_alternative<job_action::Start>(action)) {
    action = job_action::Suspend{"Its admission ended as it was being started"};
  }
  return std::visit(Steps(*this, *job, workload.get()), action);
}

Step JobController::reconcile_child(const Job& child, const Job& ancestor) {
  children_[ancestor.meta.key].insert(child.meta.key);
  hooks_.queueing_changed(child.meta.uid);
  const WorkloadPtr workload = workload_of(ancestor);
  return std::visit(Steps(*this, child, nullptr), scheduler::next_action_of_child(child, workload.get()));
}

// The store may merely be behind, so only the API server can say that a Job which was never seen is gone.
std::optional<Step> JobController::find_missing_owner(const ObjectKey& key, const JobPtr& job) {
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
      seen != seen_alive_.end() && runtime_.loop.now() < seen->second + owner_recheck_interval) {
    return Step{.again_after = owner_recheck_interval};
  }
  return Step{.call =
                  fetch_call(key, [this, key, uid = owner_uid(*missing->workload)](const client::Response& response) {
                    const bool found = response.outcome() == Outcome::Done;
                    if (found && api::JsonParser().parse(response.body)["metadata"]["uid"].name() == uid) {
                      seen_alive_[key] = runtime_.loop.now();
                    } else if (found || response.outcome() == Outcome::NotFound) {
                      mark_gone(key, uid, std::nullopt);
                    }
                  })};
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

// Of several that the Job owns, the one that it runs under, or else the oldest.
JobController::WorkloadPtr JobController::workload_of(const Job& job) const {
  const Name running_under = job.pod_template.amendable.annotations.get(api::annotation::workload);
  const auto order = [&](const api::ObjectMeta& meta) {
    return std::tuple(meta.key.name != running_under, meta.created, meta.key.name);
  };
  WorkloadPtr best;
  for (const Owned& owned : owned_under(job.meta.key)) {
    if (owner_uid(*owned.workload) != job.meta.uid) continue;
    if (!best || order(owned.workload->meta) < order(best->meta)) best = owned.workload;
  }
  return best || job.ending ? best : feed_.workloads.get({job.meta.key.ns, expected_workload(job)});
}

bool JobController::is_queued(const Job& job) const {
  const cache::Context::View queues(feed_.context());
  return scheduler::is_queued(job, queues->catalog(), runtime_.config);
}

// Null for a Job that answers for itself: it names a queue, has a Workload, or is nested too deeply or in a circle.
JobController::JobPtr JobController::queued_ancestor(const Job& job) const {
  const auto parent_of = [this](const Job& child) -> JobPtr {
    const std::optional<ObjectKey> key = owner_key(child.meta);
    if (!key || !child.queue().empty()) return nullptr;
    JobPtr parent = jobs_.get(*key);
    return parent && parent->meta.uid == child.meta.controller.value().uid ? parent : nullptr;
  };
  JobPtr ancestor = owned_.contains(job.meta.key) ? nullptr : parent_of(job);
  for (int depth = 0; ancestor && depth < deepest_nesting; ++depth) {
    JobPtr next = parent_of(*ancestor);
    if (!next) return is_queued(*ancestor) ? ancestor : nullptr;
    ancestor = std::move(next);
  }
  return nullptr;
}

bool JobController::may_have_started(const Job& job) const {
  const auto found = notes_.find(job.meta.key);
  return found != notes_.end() && found->second.started_at == job.meta.resource_version;
}

std::optional<scheduler::JobReport> JobController::report(const api::Workload& workload,
                                                          const cache::QueueCatalog& catalog) const {
  if (is_orphan(workload)) return scheduler::JobReport{.ending = owner_not_found()};
  const std::optional<ObjectKey> key = owner_key(workload.meta);
  if (!key) return std::nullopt;
  const JobPtr job = jobs_.get(*key);
  if (!job || job->meta.uid != owner_uid(workload)) {
    for (const Owned& owned : owned_under(*key)) {
      if (owned.workload.get() == &workload && owned.ending) return scheduler::JobReport{.ending = owned.ending};
    }
    return std::nullopt;
  }
  if (job->meta.deleted) return scheduler::JobReport{.ending = job->ending.value_or(owner_not_found())};
  if (workload_of(*job).get() != &workload) return scheduler::JobReport{.stopped = true};
  scheduler::JobReport report = scheduler::report_on({*job, &workload, catalog, runtime_.config});
  report.stopped &= !may_have_started(*job);
  return report;
}

std::optional<api::ObjectRef> JobController::ref_of_job(const api::Workload& workload) const {
  return owner_key(workload.meta).transform([&](const ObjectKey& key) {
    return api::ObjectRef{Job::kind, key, owner_uid(workload)};
  });
}

bool JobController::withholds(const api::Pod& pod) const {
  const std::optional<ObjectKey> key = owner_key(pod.meta);
  if (!key) return false;
  const JobPtr job = jobs_.get(*key);
  if (!job || job->meta.uid != pod.meta.controller.value().uid) return true;
  const JobPtr ancestor = queued_ancestor(*job);
  return ancestor ? !scheduler::lets_children_run(workload_of(*ancestor).get()) : is_queued(*job);
}

}  // namespace berth::controller
