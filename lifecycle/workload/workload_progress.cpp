#include "lifecycle/workload/workload_progress.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "api/keys.h"
#include "cache/quota/growth.h"
#include "lifecycle/workload/checks.h"
#include "lifecycle/workload/preemption_notices.h"
#include "lifecycle/workload/reported_status.h"

namespace berth::lifecycle {
namespace {

namespace condition = api::condition;
namespace reason = api::reason;
using std::chrono::seconds;
using Action = WorkloadProgress::Action;
using State = api::CheckState::State;

const Name reclaimed_pods_needed = "ReclaimedPodsNeeded";
constexpr auto both = Notice::Audience::WorkloadAndJob;

Name deactivated_due_to(const Name& cause) { return fmt::format("{}DueTo{}", reason::deactivated.str(), cause.str()); }

std::int64_t seconds_between(Time from, Time to) {
  return std::max<std::int64_t>(0, std::chrono::duration_cast<seconds>(to - from).count());
}

class StatusBuilder {
 public:
  explicit StatusBuilder(const WorkloadInputs& inputs)
      : in_(inputs),
        workload_(*inputs.entry.workload),
        stamp_{inputs.now, workload_.meta.generation},
        out_{.status = workload_.status} {}

  WorkloadProgress run() && {
    if (status().is_finished()) {
      after_finish();
    } else if (workload_.meta.deleted) {
      if (in_.job == nullptr || in_.job->stopped || in_.job->ending) drop_finalizer();
    } else if (in_.job != nullptr && in_.job->ending) {
      finish(*in_.job->ending);
    } else if (const cache::WorkloadInfo* next = in_.entry.successor;
               next != nullptr && next->workload->status.is_admitted()) {
      hand_over_to(*next->workload);
    } else if (!workload_.active) {
      while_deactivated();
    } else if (conditions().is_true(condition::deactivation_target)) {
      out_.action = Action::Deactivate;
    } else {
      proceed();
    }
    if (status() != workload_.status) out_.action = Action::None;
    return std::move(out_);
  }

 private:
  api::WorkloadStatus& status() { return out_.status; }
  api::Conditions& conditions() { return out_.status.conditions; }
  void set(const Name& type, bool value, const Name& why, std::string_view message) {
    conditions().set(type, value, why, message, stamp_);
  }
  void notify(const Name& why, std::string message) {
    out_.notices.push_back({.reason = why, .message = std::move(message)});
  }
  void warn(const Name& why, std::string message) { out_.notices.push_back({true, why, std::move(message), both}); }

  // Whether `deadline` has passed. If not, the Workload is reconciled again at that time.
  bool reached(Time deadline) {
    if (deadline > in_.now) out_.due = std::min(deadline, out_.due.value_or(deadline));
    return deadline <= in_.now;
  }

  const Name& finer(const Name& fine, const Name& coarse) const {
    return in_.config.features.unadmitted_workloads_observability.value_or(coarse == reason::pending) ? fine : coarse;
  }
  const Name& awaiting_evaluation() const { return finer(reason::pending_evaluation, reason::pending); }

  const api::LocalQueue* local_queue() const {
    return in_.catalog.local_queues.find({workload_.meta.key.ns, workload_.queue});
  }

  const api::ClusterQueue* cluster_queue() {
    if (const api::Admission* admission = status().reservation()) {
      return in_.catalog.cluster_queues.named(admission->cluster_queue);
    }
    const api::LocalQueue* local = local_queue();
    return local == nullptr ? nullptr : in_.catalog.cluster_queues.named(local->spec.cluster_queue);
  }

  // Finishing, and deletion after it.

  void drop_finalizer() {
    if (workload_.meta.has_finalizer(api::in_use_finalizer)) out_.action = Action::DropFinalizer;
  }

  void finish(const api::Ending& ending) {
    follow_replacements(status(), *in_.job, stamp_);
    // A short job may end before its readiness is stored.
    if (in_.config.wait_for_pods_ready && in_.job->pods_ready && status().is_admitted())
      follow_readiness(status(), *in_.job, stamp_);
    set(condition::finished, true, ending.reason, ending.message);
    out_.notices.push_back({.reason = "FinishedWorkload",
                            .message = fmt::format("Workload {} is finished", workload_.meta.key.string()),
                            .audience = Notice::Audience::Job});
    if (ending.reason.str() == "FailedToStart" || ending.reason.str() == "OutOfSync")
      warn(ending.reason, ending.message);
  }

  void hand_over_to(const api::Workload& successor) {
    const std::string message = fmt::format("Replaced by the slice {}", successor.meta.key.name.str());
    set(condition::finished, true, reason::slice_replaced, message);
    notify(reason::slice_replaced, message);
  }

  void after_finish() {
    drop_finalizer();
    const auto& keep = in_.config.retention.after_finished;
    if (out_.action != Action::None || !keep || workload_.meta.deleted) return;
    if (!reached(conditions().find(condition::finished)->since + *keep)) return;
    out_.action = Action::Delete;
    notify("Deleted", fmt::format("Deleted {} after it finished", format_duration(*keep)));
  }

  // Deactivation.

  void deactivate(const Name& cause, std::string_view message) {
    set(condition::deactivation_target, true, cause, message);
  }

  void while_deactivated() {
    if (const api::Condition* target = conditions().if_true(condition::deactivation_target)) {
      const Name cause = target->reason;
      const std::string message = fmt::format("The workload is deactivated due to {}", target->message.str());
      conditions().erase(condition::deactivation_target);
      // Retention counts from this eviction, not from an earlier one that is still on record.
      conditions().erase(condition::evicted);
      evict(reason::deactivated, message, cause);
    } else if (!status().is_evicted_by_deactivation()) {
      evict(reason::deactivated, "The workload is deactivated");
    } else if (status().reservation() != nullptr) {
      if (in_.job != nullptr && has_stopped()) complete_eviction();
    } else {
      expire_deactivated_job();
    }
  }

  void expire_deactivated_job() {
    const api::Condition& evicted = *conditions().find(condition::evicted);
    const auto& keep = in_.config.retention.after_deactivated;
    if (keep && in_.job != nullptr && evicted.reason != reason::deactivated && reached(evicted.since + *keep)) {
      // Plain pods have no job to delete. Deleting their Workload deletes them.
      const auto& owner = workload_.meta.controller;
      const bool of_pods = workload_.group ? workload_.group->parent_type.empty() : owner && owner->is(api::Pod::kind);
      out_.action = of_pods ? Action::Delete : Action::DeleteJob;
    }
  }

  // Eviction. The condition Evicted is set first, and the quota is released in a second write, once the job has
  // stopped.

  void evict(const Name& why, std::string_view message, const Name& cause = {}) {
    const bool deactivation = why == reason::deactivated;
    const Name stated = deactivation && !cause.empty() ? deactivated_due_to(cause) : why;
    set(condition::evicted, true, stated, message);
    notify(fmt::format("EvictedDueTo{}", stated.str()), std::string(message));
    if (deactivation) {
      status().requeue_count.reset();
      status().requeue_at.reset();
    }
    reset_checks(status(), in_.now);
    auto& counts = status().evictions;
    const auto same = [&](const api::EvictionCount& row) { return row.reason == why && row.underlying_cause == cause; };
    if (std::ranges::none_of(counts, same)) counts.push_back({why, cause, 0});
    ++std::ranges::find_if(counts, same)->count;
  }

  void evict_for(const cache::Preemption& preemption) {
    const std::string message = preemption_message(workload_, preemption);
    evict(reason::preempted, message);
    set(condition::preempted, true, preemption.reason, message);
    for (Notice& notice : preemption_notices(workload_, preemption)) out_.notices.push_back(std::move(notice));
  }

  void complete_eviction() {
    const api::Condition evicted = *conditions().find(condition::evicted);
    // A Workload that is reactivated after it reached its time limit gets the whole limit again.
    // Nor does a run count that was given up for a Reservation or as opportunistic, or the next could never finish.
    const Name preempted = status().preemption_reason();
    if (!status().has_run_out_of_time() && preempted != api::preempted::opportunistic &&
        preempted != api::preempted::by_reservation)
      add_up_execution_time();
    give_up_quota(awaiting_evaluation(), evicted.message.str());
    const bool at_once = evicted.reason == reason::preempted || evicted.reason == reason::node_failures ||
                         evicted.reason == reason::pods_refused || evicted.reason == reclaimed_pods_needed;
    set(condition::requeued, at_once && (in_.job == nullptr || !in_.job->single_use), evicted.reason,
        evicted.message.str());
    follow_job();
  }

  void add_up_execution_time() {
    const api::Condition* admitted = conditions().if_true(condition::admitted);
    if (admitted == nullptr) return;
    const std::int64_t total = status().past_execution_seconds.value_or(0) + seconds_between(admitted->since, in_.now);
    status().past_execution_seconds = std::min<std::int64_t>(total, std::numeric_limits<std::int32_t>::max());
  }

  void give_up_quota(const Name& why, std::string_view message) {
    status().admission.reset();
    api::AdmissionTerms().state_in(conditions(), stamp_);
    set(condition::quota_reserved, false, why, message);
    withdraw_admission();
  }

  void withdraw_admission() {
    if (!status().is_admitted()) return;
    if (all_checks_ready(status())) {
      set(condition::admitted, false, "NoReservation", "The workload has no reservation");
    } else {
      set(condition::admitted, false, "NoReservationUnsatisfiedChecks",
          "The workload has no reservation and not all checks ready");
    }
  }

  // An active Workload.

  void proceed() {
    if (in_.entry.assumed) {
      reserve(*in_.entry.assumed);
    } else if (status().reservation() == nullptr) {
      wait();
    } else if (!status().is_evicted()) {
      while_reserving();
    } else if (has_stopped()) {
      complete_eviction();
    } else if (conditions().if_false(condition::requeued) != nullptr) {
      // Another controller is completing the eviction in two writes. The backoff need not wait for the second.
      requeue_if_due();
    }
  }

  // Of two slices that hold quota, one is charged for less than it has stored, which rests on the other's charge.
  bool shares_quota_with_a_slice() const {
    const cache::WorkloadInfo& entry = in_.entry;
    return (entry.successor != nullptr && entry.successor->admission() != nullptr) ||
           (entry.growth && entry.has_taken_over());
  }

  // A Workload without an owner counts as stopped once it is deactivated. No controller would complete its eviction
  // otherwise, and it could never be reactivated.
  bool has_stopped() {
    if (shares_quota_with_a_slice()) return false;
    if (in_.job != nullptr) return in_.job->stopped;
    return !workload_.meta.controller && status().is_evicted_by_deactivation();
  }

  void reserve(const api::Admission& admission) {
    const api::Condition* requeued = conditions().find(condition::requeued);
    const std::int64_t waited =
        seconds_between(requeued != nullptr ? requeued->since : workload_.meta.created, in_.now);
    const std::string message = fmt::format("Quota reserved in ClusterQueue {}", admission.cluster_queue.str());
    status().admission = admission;
    in_.entry.assumed_terms.state_in(conditions(), stamp_);
    status().resource_requests.clear();
    set(condition::quota_reserved, true, "QuotaReserved", message);
    // Growth is told by one event, that of the slice which it replaces.
    if (!in_.entry.growth) notify("QuotaReserved", fmt::format("{}, wait time since queued was {}s", message, waited));
    for (const Name& type : {condition::evicted, condition::preempted}) {
      if (const api::Condition* past = conditions().if_true(type)) {
        set(type, false, "QuotaReserved", fmt::format("Previously: {}", past->message.str()));
      }
    }
    follow_job();
    if (sync_checks()) admit_if_ready();
  }

  void while_reserving() {
    status().resource_requests.clear();
    if (follow_hold()) return;
    follow_job();
    if (in_.entry.preemption) return evict_for(*in_.entry.preemption);
    follow_layouts();
    sync_checks();
    if (obey_checks()) return;
    if (!in_.room_lost.empty()) {
      // The message repeats the reason, because the event on the job carries only the message.
      evict(reason::node_failures,
            fmt::format("Requeued whole for {}. {}", reason::node_failures.str(), in_.room_lost));
    } else if (in_.entry.preview && in_.entry.preview->is_refused()) {
      evict(reason::pods_refused, cache::refusal_of(*in_.entry.preview).message());
    } else if (in_.job != nullptr && !in_.job->outgrown.empty()) {
      evict(reclaimed_pods_needed, in_.job->outgrown);
    } else if (!status().is_admitted()) {
      admit_if_ready();
      if (!status().is_admitted()) yield_to_stopped_queue();
    } else if (!obey_draining_queue() && !enforce_time_limit()) {
      enforce_pods_ready();
    }
    if (in_.entry.resized && !status().is_evicted()) follow_resize();
  }

  void follow_resize() {
    if (!in_.entry.shrinkage) {
      status().reclaimable = in_.entry.resized->status.reclaimable;
    } else if (status() == workload_.status) {
      out_.action = Action::Shrink;
      out_.kept_pods = in_.entry.resized->pod_sets.front().count;
      out_.notices = shrink_notices(workload_, out_.kept_pods, *in_.entry.shrinkage);
    }
  }

  void follow_layouts() {
    if (in_.layouts == nullptr) return;
    for (api::PodSetAssignment& assignment : status().admission.value().pod_sets) {
      const api::TopologyAssignment* layout = in_.layouts->find(assignment.name);
      if (layout == nullptr) continue;
      assignment.topology = in_.entry.is_growing() ? cache::whole_layout(assignment.name, *layout, in_.entry) : *layout;
      if (assignment.awaits_topology()) assignment.delayed_topology_request = api::delayed_topology::ready;
    }
  }

  // Admission checks.

  // Returns false if there is no ClusterQueue to say which checks are needed.
  bool sync_checks() {
    const api::ClusterQueue* queue = cluster_queue();
    if (queue != nullptr) list_checks(status(), *queue, in_.now);
    return queue != nullptr;
  }

  void admit_if_ready() {
    const auto awaits_topology = [&](const api::PodSetAssignment& each) {
      const auto pod_set = std::ranges::find(workload_.pod_sets, each.name, &api::PodSet::name);
      return each.awaits_topology() && pod_set != workload_.pod_sets.end() && workload_.needed(*pod_set) > 0;
    };
    const cache::Growth* growth = in_.entry.growth.get();
    if (!all_checks_ready(status()) || !in_.has_provisioned_room ||
        std::ranges::any_of(status().reservation()->pod_sets, awaits_topology) ||
        (growth != nullptr && !growth->may_proceed && !in_.entry.has_taken_over()))
      return;
    const std::int64_t waited = seconds_between(conditions().find(condition::quota_reserved)->since, in_.now);
    set(condition::admitted, true, "Admitted", "The workload is admitted");
    if (growth != nullptr) return carry_on_from(growth->predecessor->workload->status, status(), stamp_);
    notify("Admitted", fmt::format("Admitted by ClusterQueue {}, wait time since reservation was {}s",
                                   status().reservation()->cluster_queue.str(), waited));
  }

  bool obey_checks() {
    if (status().find_check(State::Rejected) != nullptr) {
      const std::string checks = describe_checks(status(), State::Rejected);
      deactivate(reason::admission_check, checks);
      warn("AdmissionCheckRejected", fmt::format("Deactivated due to {}", checks));
      return true;
    }
    if (status().find_check(State::Retry) == nullptr) return false;
    status().requeue_at = std::max(status().requeue_at, retry_due(status()));
    evict(reason::admission_check, fmt::format("Evicted due to {}", describe_checks(status(), State::Retry)));
    return true;
  }

  // Stopped queues.

  bool obey_draining_queue() {
    const auto drains = [](const auto* queue) {
      return queue && queue->spec.stop_policy == api::StopPolicy::HoldAndDrain;
    };
    if (drains(local_queue())) {
      evict(reason::local_queue_stopped, "The LocalQueue is stopped");
    } else if (drains(cluster_queue())) {
      evict(reason::cluster_queue_stopped, "The ClusterQueue is stopped");
    }
    return status().is_evicted();
  }

  // Releases the quota of a Workload that is not yet admitted, if its queue is stopped or gone.
  void yield_to_stopped_queue() {
    const auto withdraws = [&](const auto* queue, std::string_view kind, const Name& name) {
      if (queue && !queue->meta.deleted && queue->spec.stop_policy == api::StopPolicy::None) return false;
      const bool is_stopped = queue && !queue->meta.deleted;
      reset_checks(status(), in_.now);
      give_up_quota(finer(is_stopped ? reason::suspended : reason::misconfigured, reason::inadmissible),
                    fmt::format("{} {} is {}", kind, name.str(), is_stopped ? "stopped" : "terminating or missing"));
      return true;
    };
    const Name cluster_name = status().reservation()->cluster_queue;
    if (!withdraws(local_queue(), "LocalQueue", workload_.queue))
      withdraws(cluster_queue(), "ClusterQueue", cluster_name);
  }

  // Time limits.

  bool enforce_time_limit() {
    const seconds used{status().past_execution_seconds.value_or(0)};
    std::optional<Duration> given = in_.entry.terms().queue_time_limit;
    // A Job that is suspended at its own deadline would never fail, as its user expects it to.
    if (const auto deadline = workload_.terms.deadline_seconds; deadline && used + seconds{*deadline} <= given)
      given.reset();
    const std::optional<Duration> limit = workload_.enforced_limit(given);
    if (!limit || !reached(conditions().find(condition::admitted)->since + *limit - used)) return false;
    status().past_execution_seconds.reset();
    deactivate(reason::time_limit_exceeded, "exceeding the maximum execution time");
    warn(reason::time_limit_exceeded,
         fmt::format("The maximum execution time ({}s) exceeded", std::chrono::floor<seconds>(*limit).count()));
    return true;
  }

  void enforce_pods_ready() {
    if (!in_.config.wait_for_pods_ready || conditions().is_true(condition::pods_ready)) return;
    const config::WaitForPodsReady& policy = *in_.config.wait_for_pods_ready;
    const api::Condition* unready = conditions().find(condition::pods_ready);
    const bool recovering = unready != nullptr && unready->reason == reason::wait_for_recovery;
    const Duration timeout = recovering ? policy.recovery_timeout : policy.timeout;
    if (recovering && timeout == Duration{0}) return;
    if (!reached(ready_by(status(), in_.job != nullptr ? in_.job->startup : api::Startup{}, timeout))) return;

    const std::int32_t attempts = status().requeue_count.value_or(0);
    if (policy.backoff_limit_count && attempts >= *policy.backoff_limit_count) {
      deactivate("RequeuingLimitExceeded", "exceeding the maximum number of re-queuing retries");
      return;
    }
    const std::int64_t doubled = std::int64_t{policy.backoff_base_seconds} << std::clamp(attempts, 0, 31);
    status().requeue_count = attempts + 1;
    status().requeue_at = whole_seconds(in_.now) + seconds{std::min<std::int64_t>(doubled, policy.backoff_max_seconds)};
    evict(reason::pods_ready_timeout, fmt::format("Exceeded the PodsReady timeout {}", workload_.meta.key.string()),
          recovering ? reason::wait_for_recovery : reason::wait_for_start);
  }

  // Steps that follow the job's report.

  void follow_job() {
    if (in_.job == nullptr) return;
    follow_reclaimable(status(), *in_.job);
    follow_replacements(status(), *in_.job, stamp_);
    if (in_.config.wait_for_pods_ready) follow_readiness(status(), *in_.job, stamp_);
  }

  // Returns whether the Workload is on hold.
  bool follow_hold() {
    if (in_.job == nullptr) return false;
    if (!in_.job->on_hold.empty()) {
      if (status().reservation() != nullptr) reset_checks(status(), in_.now);
      add_up_execution_time();
      give_up_quota(reason::on_hold, in_.job->on_hold);
      follow_job();
      return true;
    }
    const api::Condition* unreserved = conditions().if_false(condition::quota_reserved);
    if (unreserved != nullptr && unreserved->reason == reason::on_hold) {
      set(condition::quota_reserved, false, awaiting_evaluation(), "The workload is no longer on hold");
    }
    return false;
  }

  // Waiting for quota.

  void wait() {
    add_up_execution_time();
    withdraw_admission();
    if (follow_hold()) return;
    if (in_.job != nullptr) {
      follow_reclaimable(status(), *in_.job);
      follow_replacements(status(), *in_.job, stamp_);
    }
    requeue_if_due();
    note_gate_cleared();
    // The scheduler is about to decide on the Workload, so the remaining changes can wait for that write.
    if (in_.entry.accounting.queued && !in_.entry.pending_reason && status() == workload_.status) return;
    follow_job();
    sync_checks();
    if (in_.entry.pending_reason) state_cause(in_.entry.pending_reason->with(in_.entry.remarks_on_start()));
  }

  void requeue_if_due() {
    if (status().requeue_at && !reached(*status().requeue_at)) return;
    status().requeue_at.reset();
    const api::Condition* held = conditions().if_false(condition::requeued);
    if (held == nullptr) return;
    const auto runs = [](const auto* queue) { return queue && queue->spec.stop_policy == api::StopPolicy::None; };
    if (reason::is_deactivation(held->reason)) {
      set(condition::requeued, true, "Reactivated", "The workload was reactivated");
    } else if (held->reason == reason::pods_ready_timeout || held->reason == reason::admission_check) {
      set(condition::requeued, true, "BackoffFinished", "The workload backoff was finished");
    } else if (held->reason == reason::local_queue_stopped && runs(local_queue())) {
      set(condition::requeued, true, "LocalQueueRestarted", "The LocalQueue was restarted after being stopped");
    } else if (held->reason == reason::cluster_queue_stopped && runs(cluster_queue())) {
      set(condition::requeued, true, "ClusterQueueRestarted", "The ClusterQueue was restarted after being stopped");
    }
  }

  void note_gate_cleared() {
    const api::Condition* unreserved = conditions().if_false(condition::quota_reserved);
    if (unreserved == nullptr || unreserved->reason != reason::admission_gated || !workload_.gated_by.empty()) return;
    set(condition::quota_reserved, false, awaiting_evaluation(), "The admission gates are cleared");
    notify("AdmissionGateCleared", "The admission gates are cleared");
  }

  bool is_in_a_stopped_queue() {
    const auto is_stopped = [](const auto* queue) { return queue && queue->spec.stop_policy != api::StopPolicy::None; };
    return is_stopped(local_queue()) || is_stopped(cluster_queue());
  }

  void state_cause(const cache::PendingReason& pending) {
    const Name& why = finer(pending.fine_reason(is_in_a_stopped_queue()), pending.condition_reason());
    const bool is_in_line = pending.condition_reason() == reason::pending;
    const api::Condition* stated = conditions().if_false(condition::quota_reserved);
    if (stated != nullptr && stated->observed_generation == stamp_.generation) {
      if (stated->reason == why && pending.is_stated_by(stated->message.str())) return;
      out_.restatement_due = !in_.may_restate && is_in_line && reason::is_in_line(stated->reason);
      if (out_.restatement_due) return;
    }
    set(condition::quota_reserved, false, why, pending.message());
    if (in_.entry.demand && is_in_line) status().resource_requests = requests_of(*in_.entry.demand);
  }

  std::vector<api::PodSetRequest> requests_of(const cache::Demand& demand) const {
    std::vector<api::PodSetRequest> requests;
    for (std::size_t i = 0; i < demand.per_pod.size(); ++i) {
      api::Resources& total = requests.emplace_back(workload_.pod_sets[i].name).resources;
      for (const auto& [resource, amount] : demand.per_pod[i]) {
        total[resource] = api::saturate(api::Total{amount} * workload_.needed(workload_.pod_sets[i]));
      }
    }
    return requests;
  }

  const WorkloadInputs& in_;
  const api::Workload& workload_;
  api::Stamp stamp_;
  WorkloadProgress out_;
};

}  // namespace

WorkloadProgress next_status(const WorkloadInputs& inputs) { return StatusBuilder(inputs).run(); }

}  // namespace berth::lifecycle
