#include "cache/context.h"

#include <cassert>

#include "cache/quota/equivalence.h"

namespace berth::cache {
namespace {

using api::ObjectKey;

// Whether an admission that was decided for `before` may still be written over `after`.
bool still_fits(const api::Workload& before, const api::Workload& after) {
  return before.meta.generation == after.meta.generation && seeks_quota(after) && after.gated_by.empty() &&
         !after.status.requeue_at && after.status.conditions.if_false(api::condition::requeued) == nullptr &&
         before.status.reclaimable == after.status.reclaimable && before.terms == after.terms;
}

// Whether the stored Workload has yet to show the size that it was given, and still may.
bool still_resizes(const WorkloadInfo& info) {
  const api::Workload& stored = *info.workload;
  const bool holds_quota = stored.status.reservation() != nullptr && !stored.status.is_evicted();
  if (!info.shrinkage) return holds_quota && stored.status.reclaimable != info.resized->status.reclaimable;
  return (holds_quota || info.assumed) && stored.pod_sets.front().count > info.resized->pod_sets.front().count;
}

}  // namespace

QueueState::QueueState(QueueRules rules)
    : rules_(std::move(rules)),
      catalog_{.scheduler_name = rules_.scheduler_name,
               .has_priority_defaulting = rules_.has_priority_defaulting,
               .device_charges = DeviceCharges(rules_.resources.device_class_mappings)} {}

const WorkloadInfo* QueueState::find_by_uid(const Name& uid) const {
  const auto found = by_uid_.find(uid);
  return found == by_uid_.end() ? nullptr : found->second;
}

const WorkloadInfo* QueueState::find(const ObjectKey& workload) const {
  const auto found = workloads_.find(workload);
  return found == workloads_.end() ? nullptr : &found->second;
}

const ActiveCondition* QueueState::active_condition(const Name& cluster_queue) const {
  const auto found = active_conditions_.find(cluster_queue);
  return found == active_conditions_.end() ? nullptr : &found->second;
}

void QueueState::update(const Ptr<api::Workload>& before, const Ptr<api::Workload>& after) {
  const ObjectKey& key = (after ? after : before)->meta.key;
  WorkloadInfo& info = workloads_[key];
  history_.follow(info, after.get());
  if (info.workload && (!after || after->queue != info.workload->queue)) leave_local_queue(info);
  file_slice(info, after.get());
  if (info.workload && (!after || after->meta.uid != info.workload->meta.uid)) by_uid_.erase(info.workload->meta.uid);
  if (!after) {
    workloads_.erase(key);
    return;
  }
  by_uid_[after->meta.uid] = &info;
  if (info.workload && !still_fits(*info.workload, *after)) {
    info.assumed.reset();
    info.nomination.reset();
  }
  // A Workload that has moved out keeps its quota as a preemptor would.
  if (info.accounting.is_moving && after->status.reservation() == nullptr)
    info.nomination = std::make_unique<api::Admission>(*info.admission());
  if (info.workload && info.workload->meta.generation != after->meta.generation) info.demand.reset();
  const Ptr<api::Workload> known = std::exchange(info.workload, after);
  if (!known || known->meta.generation != after->meta.generation || known->terms != after->terms)
    info.likeness = likeness_of(*after);
  if (const auto run = EndedRun::of(*after); run && !(known && EndedRun::of(*known)))
    learn(info, *run, known != nullptr);
  // A restart does not take back what the user has been told.
  if (const api::Condition* told = known ? nullptr : after->status.conditions.if_false(api::condition::quota_reserved))
    info.expected_start = expected_start_in(told->message.str());
  by_local_queue_[local_queue_of(*after)].insert(&info);
  reaccount(info);
  fair_sharing_.follow_penalty(info);
}

void QueueState::leave_local_queue(WorkloadInfo& info) {
  info.nomination.reset();
  fair_sharing_.drop_penalty(*info.workload);
  account(info, {});
  const auto members = by_local_queue_.find(local_queue_of(*info.workload));
  members->second.erase(&info);
  if (members->second.empty()) by_local_queue_.erase(members);
}

void QueueState::reaccount(WorkloadInfo& info) {
  if (info.resized && !still_resizes(info)) {
    info.resized.reset();
    info.shrinkage.reset();
  }
  const bool is_filed = info.workload->slice && !info.workload->status.is_finished();
  is_filed ? reaccount_slices(info.workload->gang()) : reaccount_alone(info);
}

void QueueState::reaccount_alone(WorkloadInfo& info) {
  const api::WorkloadStatus& status = info.workload->status;
  if (status.reservation() == nullptr) info.vacated = false;
  if (!info.assumed && (status.reservation() == nullptr || status.is_evicted() || status.is_finished()))
    info.preemption.reset();
  Accounting accounting = accounting_of(info);
  if (info.nomination && accounting.usage_state != Accounting::UsageState::Preempting) {
    info.nomination.reset();
    accounting = accounting_of(info);
  }
  account(info, std::move(accounting));
}

Accounting QueueState::accounting_of(WorkloadInfo& info) {
  const api::Workload& workload = *info.workload;
  if (info.is_replaced()) return {};
  if (info.admission() != nullptr || !seeks_quota(workload)) {
    if (!info.assumed) info.demand.reset();
    return info.admission() != nullptr ? account_reserving(info, catalog_, rules_) : Accounting{};
  }
  if (!info.demand) info.demand = demand_of(workload, catalog_, rules_);
  const api::LocalQueue* local = catalog_.local_queues.find(local_queue_of(workload));
  Accounting accounting = account_pending(
      info, catalog_, local == nullptr ? nullptr : active_condition(local->spec.cluster_queue), rules_, now_);
  // A host has victims that an equivalent Workload lacks.
  if (accounting.queued && !quota_.guests_of(info).empty())
    accounting.queued->equivalence_hash = unique_equivalence_hash(workload);
  return accounting;
}

void QueueState::account(WorkloadInfo& info, Accounting accounting) {
  const PendingReasonPtr& known = info.accounting.obstacle;
  if (known && accounting.obstacle && *known == *accounting.obstacle) accounting.obstacle = known;
  if (accounting == info.accounting) return;
  quota_.note_change(info.accounting, accounting);
  const bool could_move_any = !quota_.movable().empty();
  count(info, -1);
  const Accounting before = std::exchange(info.accounting, std::move(accounting));
  count(info, 1);

  info.pending_reason.reset();
  if (info.accounting.holds_quota()) info.lacked_room = false;
  if (!info.accounting.queued) {
    info.start_estimate.clear();
    info.expected_start.reset();
  }
  if (info.accounting.obstacle) set_pending_reason(info, info.accounting.obstacle, stale_);
  if (before.pods_not_ready && !quota_.has_pods_not_ready()) pending_.note_all_pods_ready();
  // Until now, nobody has waited for a chance to move it.
  if (info.accounting.movable && !before.movable && (before.holds_quota() || !could_move_any))
    pending_.activate_all({});
  if (before.hosts != info.accounting.hosts) follow_guest(before, info.accounting);
}

// Gives the hosts a group of their own, or takes it away. Their forecasts count the guests as gone.
void QueueState::follow_guest(const Accounting& before, const Accounting& after) {
  ++quota_.forecast_generation_;
  for (const Accounting* each : {&before, &after}) {
    for (const Name& uid : each->hosts) {
      if (const auto host = by_uid_.find(uid); host != by_uid_.end() && host->second->accounting.queued)
        reaccount(*host->second);
    }
  }
}

void QueueState::count(WorkloadInfo& info, int sign) {
  const Accounting& accounting = info.accounting;
  if (accounting.phase == Accounting::Phase::Uncounted) return;
  quota_.add(info, sign);
  if (accounting.queued) sign > 0 ? pending_.add(info, expected_cost(info)) : pending_.remove(info);
  if (const auto due = accounting.queued ? accounting.queued->overdue_at : std::nullopt)
    sign > 0 ? void(to_be_overdue_.emplace(*due, info.key())) : void(to_be_overdue_.erase({*due, info.key()}));
  if (accounting.queued && accounting.queued->is_overdue_late)
    sign > 0 ? void(overdue_late_.insert(&info)) : void(overdue_late_.erase(&info));
  stale_.local_queues.insert(accounting.local_queue);
  if (!accounting.cluster_queue.empty()) stale_.cluster_queues.insert(accounting.cluster_queue);
}

void QueueState::change(const ObjectKey& workload, const std::function<void(WorkloadInfo&)>& edit) {
  const auto found = workloads_.find(workload);
  if (found == workloads_.end()) return;
  edit(found->second);
  reaccount(found->second);
}

void QueueState::assume(const ObjectKey& workload, api::Admission admission, std::optional<Time> start,
                        api::AdmissionTerms terms) {
  WorkloadInfo& info = workloads_.at(workload);
  assert(info.accounting.queued);
  fair_sharing_.charge_penalty(info);
  info.assumed = std::move(admission);
  info.assumed_start = start.transform(whole_seconds);
  info.assumed_terms = std::move(terms);
  info.lacks_room_since.reset();
  info.hold_timer.stop();
  reaccount(info);
  stale_.workloads.push_back(workload);
}

void QueueState::assume_regrown(Ptr<api::Workload> regrown) {
  const ObjectKey key = regrown->meta.key;
  change(key, [&](WorkloadInfo& info) { info.resized = std::move(regrown); });
  stale_.workloads.push_back(key);
}

void QueueState::mark_inadmissible(const ObjectKey& workload, Inadmissibility why) {
  WorkloadInfo& info = workloads_.at(workload);
  const bool has_sought_victims = why.hints.effort_in_vain > 0;
  const ClusterEvents events = why.hints.events | (has_sought_victims ? why.hints.events_if_victims : ClusterEvents());
  // The Workload leaves its group if the cause may be its own. Other pods' anti-affinity may select its labels and not
  // the group's, and a ResourceQuota has let each StatefulSet make its own number of gated pods.
  if ((events.intersects(ClusterEvent::AffinityChanged) && has_labels_outside_hash(*info.workload)) ||
      (events.intersects(ClusterEvent::ResourceQuota) && info.workload->group)) {
    Accounting apart = info.accounting;
    apart.queued.value().equivalence_hash = unique_equivalence_hash(*info.workload);
    account(info, std::move(apart));
  }
  pending_.mark_inadmissible(info, std::move(why));
}

void QueueState::nominate(const ObjectKey& workload, api::Admission admission) {
  change(workload, [&](WorkloadInfo& info) {
    assert(info.accounting.queued);
    info.nomination = std::make_unique<api::Admission>(std::move(admission));
  });
}

void QueueState::drop_nomination(const ObjectKey& workload) {
  change(workload, [](WorkloadInfo& info) { info.nomination.reset(); });
}

void QueueState::preempt(const ObjectKey& victim, Preemption preemption, std::span<const Name> chain, Time now) {
  WorkloadInfo& info = workloads_.at(victim);
  if (const WorkloadInfo* last = info.evictions ? find(info.evictions->preemptor) : nullptr)
    EvictionHistory::forgive_false_starts(*info.evictions, *last->workload);
  history_.note_victim(info, chain, now);
  info.evictions->preemptor = preemption.preemptor ? preemption.preemptor->meta.key : ObjectKey{};
  if (info.nomination) return drop_nomination(victim);
  info.preemption = std::make_unique<Preemption>(std::move(preemption));
  reaccount(info);
  stale_.workloads.push_back(victim);
}

void QueueState::set_preview(const ObjectKey& workload, PreviewPtr preview) {
  const auto found = workloads_.find(workload);
  if (found == workloads_.end()) return;
  WorkloadInfo& info = found->second;
  const PreviewPtr before = std::exchange(info.preview, std::move(preview));
  if ((before ? before->hash() : 0) == (info.preview ? info.preview->hash() : 0)) return;
  ++quota_.forecast_generation_;
  stale_.workloads.push_back(workload);
  if (info.admission() != nullptr) return;
  // It leaves its queue and joins it again, to be tried anew.
  account(info, {});
  reaccount(info);
}

void QueueState::set_start_estimate(const ObjectKey& workload, std::vector<Cause> estimate) {
  const auto found = workloads_.find(workload);
  if (found == workloads_.end() || !found->second.accounting.queued || found->second.start_estimate == estimate) return;
  found->second.start_estimate = std::move(estimate);
  stale_.workloads.push_back(workload);
}

void QueueState::forget(const ObjectKey& workload, const Name& refusal) {
  const WorkloadInfo* known = find(workload);
  if (known == nullptr || !known->assumed) return;
  change(workload, [&](WorkloadInfo& info) {
    info.assumed.reset();
    info.refusal = refusal;
  });
  fair_sharing_.drop_penalty(*known->workload);
}

void QueueState::retry(const ObjectKey& workload) {
  change(workload, [](WorkloadInfo& info) { info.refusal = {}; });
}

void QueueState::set_vacated(const ObjectKey& workload, bool vacated) {
  change(workload, [&](WorkloadInfo& info) { info.vacated = vacated; });
}

}  // namespace berth::cache
