#include "scheduler/scheduler.h"

#include <utility>

#include "scheduler/admission/regrowth.h"
#include "scheduler/gangs/planned_pods.h"
#include "scheduler/pods/gang_binder.h"
#include "scheduler/pods/gang_repair.h"
#include "scheduler/pods/native_gang.h"

namespace berth::scheduler {
namespace {

// After this many attempts at admission, the waiting pods get their turn.
constexpr int admissions_per_cycle = 32;

cache::QueueRules queue_rules(const config::Configuration& config) {
  return {
      .resources = config.resources,
      .scheduler_name = config.scheduler.name,
      .requeue_by_eviction_time = config.wait_for_pods_ready && config.wait_for_pods_ready->requeue_by_eviction_time,
      .has_priority_defaulting = config.features.workload_priority_class_defaulting,
      .past_usage = config.admission_fair_sharing};
}

}  // namespace

// The steps of one cycle. Each takes the locks that it needs, and returns whether the cycle is to go on.
class Scheduler::Cycle {
 public:
  Cycle(Scheduler& scheduler, Now now, const Sink& sink) : scheduler_(scheduler), now_(now), sink_(sink) {}

  // Admitted Workloads get their room first, then pending Workloads, and then unqueued pods.
  CycleResult run() && {
    const bool is_complete = (scheduler_.has_tried_workloads_ || restore_reservations()) && repair_and_bind_gangs() &&
                             preempt_workloads_for_pods() && admit_workloads() && schedule_unqueued_pods();
    if (!is_complete) return {.pace = Pace::KeepGoing};
    return {pace_, next_alarm_.transform([&](Time alarm) { return alarm - now_.wall; })};
  }

  // After a start, no pod is placed before the Reservations have their nodes again.
  bool restore_reservations() {
    return with_both(std::bind_front(&ReservationPolicy::update, &scheduler_.reservations_));
  }

  bool repair_and_bind_gangs() {
    return with_cache([&](PodPass& pass) {
      note_alarm(pass.handle.nodes.expire_failures(now_.wall));
      PodScheduler pods(pass);
      GangRepair repair(pass);
      GangBinder binder(pass, pods);
      pass.handle.nodes.activate_pods();
      // Any bind may help a gang that lacks room. Repair waits until a run of pods has taken its placeholders, or such
      // a gang would be planned again after each.
      for (bool in_a_run = false; pass.has_budget();) {
        if (!in_a_run && repair.repair_next()) continue;
        if (!binder.has_next()) break;
        in_a_run = binder.bind_next() && binder.has_next();
      }
      // Urgent pods come before any admission, or a Workload would be admitted only to be evicted by one of them.
      pods.schedule_unqueued(true);
    });
  }

 private:
  using Pace = CycleResult::Pace;

  bool preempt_workloads_for_pods() {
    PodPreemptsWorkloads& last_resort = scheduler_.last_resort_;
    const auto serve = [&](const SchedulingContext& context, Decisions& decisions) {
      context.holds.end_needless(context);
      last_resort.serve(context, decisions);
    };
    const bool goes_on = !last_resort.has_work(now_.wall) || with_both(serve);
    note_alarm(last_resort.next_alarm());
    return goes_on;
  }

  bool admit_workloads() {
    using enum AdmissionOutcome;
    for (int tried = 0; tried < admissions_per_cycle; ++tried) {
      AdmissionOutcome outcome = NothingToTry;
      const bool goes_on = with_both([&](const SchedulingContext& context, Decisions& decisions) {
        if (context.queues.has_regrowths()) decisions = regrow(context);
        scheduler_.reservations_.update(context, decisions);
        decisions.admission = outcome = scheduler_.admitter_.admit_next(context, decisions);
        if (outcome == NothingToTry) note_alarm(scheduler_.admitter_.next_alarm(context.queues));
        note_alarm(scheduler_.reservations_.next_alarm());
      });
      if (outcome != NothingToTry) pace_ = std::min(pace_, is_put_off(outcome) ? Pace::SlowDown : Pace::KeepGoing);
      if (!goes_on || outcome == AwaitsPreview) return goes_on;
      if (outcome == NothingToTry || is_put_off(outcome)) break;
    }
    scheduler_.has_tried_workloads_ = true;
    return true;
  }

  Decisions regrow(const SchedulingContext& context) {
    PodPass pass = pass_over(context.nodes);
    regrow_workloads(context, pass);
    return std::move(pass.decisions);
  }

  bool schedule_unqueued_pods() {
    return with_cache([&](PodPass& pass) {
      if (!scheduler_.has_tried_workloads_) return;
      PodScheduler(pass).schedule_unqueued(false);
      note_alarm(GangRepair(pass).end_waits().transform([&](Duration left) { return now_.wall + left; }));
      if (pass.handle.nodes.has_pods_to_try() || pass.handle.nodes.has_gangs_to_repair()) pace_ = Pace::KeepGoing;
    });
  }

  PodPass pass_over(cache::NodeState& nodes) {
    const Handle handle{nodes, scheduler_.equivalence_, scheduler_.config_.scheduler};
    return {handle, scheduler_.holds_, now_, scheduler_.last_resort_.pods};
  }

  bool with_cache(const auto& step) {
    const auto locked = [&] {
      const cache::SchedulerCache::Editor nodes(scheduler_.cache_);
      PodPass pass = pass_over(*nodes);
      step(pass);
      evict_whole_groups(*nodes, pass.decisions.evictions);
      if (pass.effort > 0) pace_ = Pace::KeepGoing;
      return std::move(pass.decisions);
    };
    return sink_(locked());
  }

  bool with_both(const auto& step) {
    const auto locked = [&] {
      const cache::Context::Editor queues(scheduler_.context_);
      const cache::SchedulerCache::Editor nodes(scheduler_.cache_);
      Decisions decisions;
      step(scheduler_.scheduling_context(*queues, *nodes, now_.wall), decisions);
      evict_whole_groups(*nodes, decisions.evictions);
      decisions.stale = queues->take_stale_statuses();
      return decisions;
    };
    return sink_(locked());
  }

  void note_alarm(std::optional<Time> alarm) { next_alarm_ = earliest({next_alarm_, alarm}); }

  Scheduler& scheduler_;
  Now now_;
  const Sink& sink_;
  Pace pace_ = Pace::Idle;
  std::optional<Time> next_alarm_;
};

Scheduler::Scheduler(const config::Configuration& config, Clock clock)
    : config_(config), context_(std::in_place, queue_rules(config)), reservations_(clock), admitter_(config, clock) {}

CycleResult Scheduler::cycle(Now now, const Sink& sink) { return Cycle(*this, now, sink).run(); }

void Scheduler::repair_all_gangs(Now now, const Sink& sink) {
  const auto has_gangs_to_repair = [this] {
    const cache::SchedulerCache::View nodes(cache_);
    return nodes->has_gangs_to_repair();
  };
  Cycle(*this, now, sink).restore_reservations();
  while (has_gangs_to_repair() && Cycle(*this, now, sink).repair_and_bind_gangs()) continue;
}

void Scheduler::complete_pending_reasons(Time now) {
  const cache::Context::Editor queues(context_);
  const cache::SchedulerCache::Editor nodes(cache_);
  admitter_.complete_pending_reasons(scheduling_context(*queues, *nodes, now));
}

Scheduler::Changed Scheduler::edit_queues(const Change& change) {
  const cache::Context::Editor queues(context_);
  const std::uint64_t reservation_edits = queues->reservation_edits();
  change(*queues);
  const bool changes_gangs = queues->take_autoscaling_change();
  if (changes_gangs) {
    const cache::SchedulerCache::Editor nodes(cache_);
    sync_autoscaling(*queues, *nodes);
  }
  return {queues->take_stale_statuses(), changes_gangs || queues->needs_cycle() || queues->has_regrowths() ||
                                             queues->reservation_edits() != reservation_edits};
}

Scheduler::Changed Scheduler::edit_workload(const api::ObjectKey& workload, Time now, const Change& change) {
  const cache::Context::Editor queues(context_);
  const auto elastic_gang = [&] {
    const cache::WorkloadInfo* entry = queues->find(workload);
    return entry != nullptr && entry->workload->slice ? std::optional(entry->workload->gang()) : std::nullopt;
  };
  const std::optional<api::ObjectKey> was_slice_of = elastic_gang();
  const std::optional<GangTerms> before = gang_terms_of(queues->find(workload));
  change(*queues);
  const std::optional<api::ObjectKey> is_slice_of = elastic_gang();
  // Most changes leave the gang as it is, and then need not wait for the cache lock.
  const bool changes_gang = was_slice_of || is_slice_of || gang_terms_of(queues->find(workload)) != before;
  if (changes_gang) {
    const cache::SchedulerCache::Editor nodes(cache_);
    sync_placeholders(workload, *queues, *nodes, now);
    if (was_slice_of && was_slice_of != is_slice_of) sync_slices(*was_slice_of, *queues, *nodes, now);
  }
  return {queues->take_stale_statuses(), changes_gang || queues->needs_cycle()};
}

Scheduler::Changed Scheduler::update_namespace(const cache::Ptr<api::Namespace>& before,
                                               const cache::Ptr<api::Namespace>& after) {
  const cache::Context::Editor queues(context_);
  const cache::SchedulerCache::Editor nodes(cache_);
  queues->update(before, after);
  nodes->set_namespace((after ? after : before)->meta.key.name, after ? after->meta.labels : api::Labels());
  return {queues->take_stale_statuses(), queues->needs_cycle() || nodes->needs_cycle()};
}

Scheduler::Changed Scheduler::update_devices(const cache::Ptr<api::ResourceClaimTemplate>& before,
                                             const cache::Ptr<api::ResourceClaimTemplate>& after) {
  const cache::Context::Editor queues(context_);
  const cache::SchedulerCache::Editor nodes(cache_);
  queues->update(before, after);
  if (!before) sync_claim_templates(*queues, *nodes);
  return {queues->take_stale_statuses(), queues->needs_cycle() || nodes->needs_cycle()};
}

Scheduler::Changed Scheduler::reconfigure(const std::function<void()>& change) {
  const cache::Context::Editor queues(context_);
  const cache::SchedulerCache::Editor nodes(cache_);
  change();
  // The inadmissible Workloads worked out their deadlines by the old settings.
  queues->pending().activate_all({});
  return {queues->take_stale_statuses(), true};
}

}  // namespace berth::scheduler
