#include "controller/workloads/workload_controller.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "controller/framework/api_call.h"
#include "controller/workloads/workload_calls.h"
#include "lifecycle/workload/status_writes.h"
#include "lifecycle/workload/waiting_notice.h"

namespace berth::controller {
namespace {

using namespace std::chrono_literals;
using api::ObjectKey;
using lifecycle::Notice;
using Jobs = WorkloadController::Jobs;
using Action = lifecycle::WorkloadProgress::Action;

constexpr int workload_workers = 32;
// In a busy cluster the cause of a wait can flip between quota and nodes with every pod.
constexpr auto restatement_interval = 5s;

void add_events(std::vector<Event>& events, const Jobs& jobs, const api::Workload& workload, const Notice& notice) {
  Event event{.regarding = api::ref_of(workload),
              .type = notice.warning ? Event::Type::Warning : Event::Type::Normal,
              .reason = notice.reason.string(),
              .note = notice.message};
  if (notice.audience != Notice::Audience::Job) events.push_back(event);
  if (notice.audience == Notice::Audience::Workload) return;
  std::vector<api::ObjectRef> audience = jobs.audience(workload);
  if (const auto job = jobs.ref(workload)) audience.push_back(*job);
  for (api::ObjectRef& object : audience) {
    event.regarding = std::move(object);
    events.push_back(event);
  }
}

void record(EventSink& sink, const Jobs& jobs, const api::Workload& workload, const Notice& notice) {
  std::vector<Event> events;
  add_events(events, jobs, workload, notice);
  for (Event& event : events) sink.record(std::move(event));
}

std::optional<ApiCall> call_for(const Jobs& jobs, const api::Workload& workload,
                                const lifecycle::WorkloadProgress& progress, bool has_job) {
  if (progress.status != workload.status) return status_call(workload, progress.status, has_job);
  switch (progress.action) {
    case Action::Shrink: return resize_call(workload, {&progress.kept_pods, 1});
    case Action::Deactivate: return deactivate_call(workload);
    case Action::DropFinalizer: return toggle_finalizer_call(api::Workload::kind, workload.meta);
    case Action::Delete: return delete_call(api::ref_of(workload));
    case Action::DeleteJob: return jobs.ref(workload).transform(delete_call);
    case Action::None: break;
  }
  return std::nullopt;
}

// How far a Workload has come, as far as its quota goes.
auto stage_of(const api::WorkloadStatus& status) {
  return std::array{status.reservation() != nullptr, status.is_admitted(), status.is_evicted(), status.is_finished()};
}

bool has_workload_class(const api::Workload& workload) {
  return workload.priority_class && workload.priority_class->for_workloads && !workload.status.is_finished();
}

}  // namespace

WorkloadController::WorkloadController(ControllerContext& ctx, QueueEventHandlers& handlers, Jobs jobs)
    : ctx_(ctx),
      handlers_(handlers),
      jobs_(std::move(jobs)),
      late_writes_(ctx.loop, handlers.burst(), [this](const ObjectKey& key) { reconciler_.add(key); }),
      refused_admissions_(ctx,
                          [this](const ObjectKey& key) {
                            if (refused_admissions_.find(key) != nullptr) return;
                            handlers_.edit_workload(key, [&](cache::QueueState& queues) { queues.retry(key); });
                          }),
      refused_steps_(ctx, [this](const ObjectKey& key) { enqueue(key); }),
      reconciler_(ctx, "Workload", workload_workers, [this](const ObjectKey& key) { return reconcile(key); }) {
  handlers.workloads.on_change([this](const auto& before, const auto& after) { follow(before, after); });
  handlers.workload_priority_classes.on_change([this](const auto& before, const auto& after) {
    if (after && (!before || before->value != after->value)) follow_priority_class(after->meta.key.name);
  });
  handlers.on_news([this](const cache::StaleStatuses& news) {
    for (const ObjectKey& key : news.workloads) add_by_urgency(key);
  });
}

void WorkloadController::start() {
  handlers_.workloads.for_each([this](const WorkloadPtr& workload) {
    // The class may have changed while Berth was down.
    if (has_workload_class(*workload)) to_reprioritise_.insert(workload->meta.key);
    // A restart does not repeat events that are still fresh.
    const api::Condition* unreserved = workload->status.conditions.if_false(api::condition::quota_reserved);
    if (unreserved != nullptr) renewal_.note(workload->meta.key, unreserved->message, unreserved->since);
  });
  reconciler_.start();
}

// Goes by the stored status, since the caller may hold the Context's lock.
void WorkloadController::enqueue(const ObjectKey& workload) {
  const WorkloadPtr stored = handlers_.workloads.get(workload);
  stored && stored->status.reservation() != nullptr ? reconciler_.add_urgent(workload) : reconciler_.add(workload);
}

void WorkloadController::warn(const api::Workload& workload, const Name& reason, std::string note) {
  record(ctx_.events, jobs_, workload, {true, reason, std::move(note), Notice::Audience::WorkloadAndJob});
}

void WorkloadController::note_lost_room(const ObjectKey& workload, std::string why) {
  const WorkloadPtr stored = handlers_.workloads.get(workload);
  if (!stored || stored->status.reservation() == nullptr || stored->status.is_evicted()) return;
  lost_room_[workload] = std::move(why);
  reconciler_.add_urgent(workload);
}

void WorkloadController::note_layout(scheduler::NewLayout layout) {
  const cache::Context::View queues(handlers_.context());
  const cache::WorkloadInfo* entry = queues->find(layout.workload);
  if (entry == nullptr || entry->admission() == nullptr) return;
  layouts_[layout.workload][layout.pod_set] = std::move(layout.layout);
  reconciler_.add(layout.workload);
}

void WorkloadController::follow(const WorkloadPtr& before, const WorkloadPtr& after) {
  const ObjectKey& key = (after ? after : before)->meta.key;
  if (before) follow_refusals(*before, after.get());
  if (!after || (before && before->status.reservation() != nullptr && after->status.reservation() == nullptr))
    layouts_.erase(key);
  if (!after || after->status.reservation() == nullptr || after->status.is_evicted()) lost_room_.erase(key);
  if (!after) {
    renewal_.forget(key);
    to_reprioritise_.erase(key);
    late_writes_.forget(key);
  } else if (!before || before->unsupported != after->unsupported) {
    warn_of_unsupported(*after);
  }
  // The class may have changed between the making of a job's Workload and its arrival here.
  if (!before && after->meta.controller && has_workload_class(*after)) to_reprioritise_.insert(key);
  add_by_urgency(key);
}

void WorkloadController::follow_refusals(const api::Workload& before, const api::Workload* after) {
  const ObjectKey& key = before.meta.key;
  const bool has_moved_on = after == nullptr || stage_of(before.status) != stage_of(after->status);
  // A write that was in doubt named the old version. An edit may cure a refusal, and a new cause of waiting cannot.
  const bool was_refused = refused_admissions_.find(key) != nullptr;
  if (!was_refused || has_moved_on || before.meta.generation != after->meta.generation) {
    refused_admissions_.forget(key);
    if (was_refused) handlers_.edit_workload(key, [&](cache::QueueState& queues) { queues.retry(key); });
  }
  if (has_moved_on) {
    refused_steps_.forget(key);
    handlers_.set_unstored(before, nullptr);
  } else if (const api::Workload* decided = handlers_.as_decided(after); decided != after) {
    go_by(*after, decided->status);
  }
}

// What holds quota goes first, since others wait for its start or its end.
void WorkloadController::add_by_urgency(const ObjectKey& key) {
  const cache::Context::View queues(handlers_.context());
  const cache::WorkloadInfo* entry = queues->find(key);
  entry != nullptr && entry->admission() != nullptr ? reconciler_.add_urgent(key) : reconciler_.add(key);
}

void WorkloadController::follow_priority_class(const Name& name) {
  handlers_.workloads.for_each([&](const WorkloadPtr& workload) {
    if (!has_workload_class(*workload) || workload->priority_class->name != name) return;
    to_reprioritise_.insert(workload->meta.key);
    reconciler_.add(workload->meta.key);
  });
}

ReconcileResult WorkloadController::reconcile(const ObjectKey& key) {
  const cache::Context::View queues(handlers_.context());
  const cache::WorkloadInfo* entry = queues->find(key);
  if (entry == nullptr) return {};
  const api::Workload& workload = *entry->workload;
  const Time now = ctx_.loop.wall_time();
  const std::optional<lifecycle::JobReport> job = jobs_.report(workload, queues->catalog());
  const auto lost = lost_room_.find(key);
  const auto layouts = layouts_.find(key);
  const Time may_restate_at = renewal_.last_told(key).value_or(Time{}) + restatement_interval;
  lifecycle::WorkloadProgress progress =
      lifecycle::next_status({.entry = *entry,
                              .catalog = queues->catalog(),
                              .config = ctx_.config,
                              .now = now,
                              .job = job ? &*job : nullptr,
                              .room_lost = lost == lost_room_.end() ? std::string_view() : lost->second,
                              .layouts = layouts == layouts_.end() ? nullptr : &layouts->second,
                              .may_restate = may_restate_at <= now,
                              .has_provisioned_room = has_provisioned_room(*entry)});

  if (std::optional<ReconcileResult> detour = make_detour(*entry, progress, job ? &*job : nullptr))
    return std::move(*detour);

  const std::optional<Duration> delay = put_off(workload, progress, *queues);
  if (std::optional<ApiCall> call = delay ? std::nullopt : call_for(jobs_, workload, progress, job.has_value())) {
    const auto& preemption = entry->preemption ? entry->preemption : entry->shrinkage;
    for (const Notice& notice : progress.notices)
      add_events(call->events, jobs_, notice.for_preemptor ? *preemption->preemptor : workload, notice);
    call->then =
        std::bind_front(&WorkloadController::take_response, this,
                        SentStatus{entry->workload, std::move(progress), job.has_value(), entry->assumed.has_value()});
    return {.call = std::move(call)};
  }
  if (std::optional<ApiCall> call = update_priority(workload, queues->catalog())) return {.call = std::move(call)};
  if (delay) return {.again_after = progress.due ? std::min(*delay, *progress.due - now) : delay};

  const Time due = std::min({progress.due.value_or(Time::max()), remind(*entry, *queues, now).value_or(Time::max()),
                             progress.restatement_due ? may_restate_at : Time::max()});
  return {.again_after = due == Time::max() ? std::nullopt : std::optional(due - now)};
}

bool WorkloadController::has_provisioned_room(const cache::WorkloadInfo& entry) {
  const api::WorkloadStatus& status = entry.workload->status;
  if (status.checks.empty() || status.is_admitted() || entry.admission() == nullptr) return true;
  const cache::SchedulerCache::View nodes(handlers_.scheduler().cache());
  const cache::Gang* gang = nodes->gangs().find(entry.gang());
  return gang == nullptr || !gang->lacks_provisioned_room();
}

// Returns how long the write should wait, if at all.
std::optional<Duration> WorkloadController::put_off(const api::Workload& workload,
                                                    const lifecycle::WorkloadProgress& progress,
                                                    const cache::QueueState& queues) {
  const std::int32_t waiting = queues.quota().local_queue_counts(cache::local_queue_of(workload)).pending;
  return late_writes_.put_off(workload.meta.key,
                              lifecycle::patience_in_burst(workload.status, progress, ctx_.config, waiting));
}

std::optional<ApiCall> WorkloadController::update_priority(const api::Workload& workload,
                                                           const cache::QueueCatalog& catalog) {
  if (!to_reprioritise_.contains(workload.meta.key)) return std::nullopt;
  const api::WorkloadPriorityClass* source =
      has_workload_class(workload) ? catalog.workload_priority_classes.named(workload.priority_class->name) : nullptr;
  if (source != nullptr && source->value != workload.priority) return priority_call(workload, source->value);
  to_reprioritise_.erase(workload.meta.key);
  return std::nullopt;
}

// Empty while the Workload's own steps can be stored.
std::optional<ReconcileResult> WorkloadController::make_detour(const cache::WorkloadInfo& entry,
                                                               const lifecycle::WorkloadProgress& progress,
                                                               const lifecycle::JobReport* job) {
  const api::Workload& stored = *entry.workload;
  const ObjectKey& key = stored.meta.key;
  if (!refused_steps_.is_lasting(key)) {
    handlers_.set_unstored(stored, nullptr);
  } else if (handlers_.as_decided(&stored) == &stored && lifecycle::holds_up_quota(stored, progress)) {
    go_by(stored, lifecycle::unstored_status(stored, progress, ctx_.loop.wall_time()));
  }
  const api::Workload* decided = handlers_.as_decided(&stored);
  const lifecycle::Detour detour =
      decided != &stored ? lifecycle::detour_for(*decided, job) : lifecycle::Detour{lifecycle::lingers(stored, job)};
  if (entry.vacated != detour.vacated && stored.status.reservation() != nullptr) {
    // The caller holds the Context's lock.
    ctx_.loop.post([this, key, vacated = detour.vacated] {
      handlers_.edit_workload(key, [&](cache::QueueState& queues) { queues.set_vacated(key, vacated); });
    });
  }
  if (decided == &stored || entry.assumed) return std::nullopt;
  std::optional<ApiCall> call =
      call_for(jobs_, stored, {.status = stored.status, .action = detour.action}, job != nullptr);
  if (call) {
    call->then = [this, workload = entry.workload](const auto& response) { warn_if_refused(*workload, response); };
  }
  return ReconcileResult{.call = std::move(call)};
}

void WorkloadController::go_by(const api::Workload& stored, api::WorkloadStatus unstored) {
  auto decided = std::make_shared<api::Workload>(stored);
  decided->status = std::move(unstored);
  // The deactivation has been carried out, and its user may undo it.
  if (!stored.active) decided->status.conditions.erase(api::condition::deactivation_target);
  handlers_.set_unstored(stored, std::move(decided));
}

void WorkloadController::take_response(const SentStatus& attempt, const client::Response& response) {
  const api::Workload& workload = *attempt.workload;
  const ObjectKey& key = workload.meta.key;
  if (response.outcome() == client::Outcome::Done) return refused_steps_.forget(key);
  if (handlers_.workloads.get(key) != attempt.workload) return;
  if (attempt.progress.action == Action::Shrink && response.outcome() == client::Outcome::Refused) {
    handlers_.edit_workload(key, [&](cache::QueueState& queues) { queues.evict_instead_of_shrinking(key); });
    enqueue(key);
  }
  const auto patch = [this, attempt] {
    const WorkloadPtr stored = handlers_.workloads.get(attempt.workload->meta.key);
    // A dry run of the step, or else of a write that changes nothing.
    return call_for(jobs_, *stored, attempt.progress, attempt.has_job)
        .value_or(status_call(*stored, stored->status, attempt.has_job))
        .request;
  };
  if (lifecycle::holds_up_quota(workload, attempt.progress)) refused_steps_.note(key, response, patch);
  if (!attempt.admits) return warn_if_refused(workload, response);

  // The quota stays charged for as long as any write of the admission might yet be stored.
  refused_admissions_.note(key, response, patch);
  const Refusals::Refusal* refused = refused_admissions_.find(key);
  if (refused == nullptr) return;
  const Name refusal = fmt::format("The API server refused to store its admission: {}", refused->why);
  layouts_.erase(key);
  handlers_.edit_workload(key, [&](cache::QueueState& queues) { queues.forget(key, refusal); });
  warn(workload, api::reason::pending, refusal.string());
}

void WorkloadController::warn_if_refused(const api::Workload& workload, const client::Response& response) {
  if (response.outcome() != client::Outcome::Refused) return;
  warn(workload, "Refused",
       fmt::format("Could not update Workload {}: {}", workload.meta.key.string(), response.describe()));
}

void WorkloadController::warn_of_unsupported(const api::Workload& workload) {
  if (workload.status.is_finished()) return;
  for (const std::string& sentence : workload.unsupported) warn(workload, api::condition::unsupported, sentence);
}

// Returns when the next reminder is due.
std::optional<Time> WorkloadController::remind(const cache::WorkloadInfo& entry, const cache::QueueState& queues,
                                               Time now) {
  const api::Workload& workload = *entry.workload;
  const ObjectKey& key = workload.meta.key;
  const std::optional<Notice> notice = lifecycle::waiting_notice(entry, queues);
  if (!notice) {
    renewal_.forget(key);
    return std::nullopt;
  }
  if (renewal_.is_due(key, notice->message, now)) record(ctx_.events, jobs_, workload, *notice);
  return now + renewal_.next_in(key, now);
}

}  // namespace berth::controller
