// How QueueState files Workloads.

#include "cache/context.h"

#include <algorithm>
#include <cassert>

namespace berth::cache {
namespace {

using api::ObjectKey;
using Phase = Accounting::Phase;
using UsageState = Accounting::UsageState;

void add_to(QueueCounts::Totals& totals, const Usage& usage, int sign) {
  for (const auto& [key, amount] : usage) {
    api::Total& total = totals[key];
    total += api::Total{amount} * sign;
    if (total == 0) totals.erase(key);
  }
}

// Whether another Workload may now get quota, or find victims, that it could not before.
bool eases(const Accounting& before, const Accounting& after) {
  if (before.usage.empty()) return false;
  const bool leaves = before.usage_state != UsageState::Evicting && after.usage_state == UsageState::Evicting;
  return leaves || before.usage != after.usage || before.cluster_queue != after.cluster_queue ||
         before.order.priority > after.order.priority || before.ends != after.ends;
}

bool is_upheaval(const Accounting& before, const Accounting& after) {
  if (before.usage_state == UsageState::Preempting || after.usage_state == UsageState::Preempting) return true;
  return before.holds_quota() && after.holds_quota() &&
         (before.ends != after.ends || before.usage_state != after.usage_state);
}

// Whether an admission that was decided for `before` may still be written over `after`.
bool still_fits(const api::Workload& before, const api::Workload& after) {
  return before.meta.generation == after.meta.generation && seeks_quota(after) && after.gated_by.empty() &&
         !after.status.requeue_at && after.status.conditions.if_false(api::condition::requeued) == nullptr &&
         before.status.reclaimable == after.status.reclaimable;
}

template <typename Entries, typename Key>
const QueueCounts& tally_in(const Entries& entries, const Key& key) {
  static const QueueCounts nothing;
  const auto found = entries.find(key);
  return found == entries.end() ? nothing : found->second.counts;
}

}  // namespace

void QueueCounts::add(const Accounting& accounting, int sign) {
  if (accounting.phase == Phase::Pending) pending += sign;
  if (!accounting.holds_quota()) return;
  reserving += sign;
  add_to(reservation, accounting.usage, sign);
  if (accounting.endless) add_to(endless, accounting.usage, sign);
  if (accounting.phase != Phase::Admitted) return;
  admitted += sign;
  add_to(usage, accounting.usage, sign);
}

QueueState::QueueState(QueueRules rules) : rules_(std::move(rules)), catalog_{.scheduler_name = rules_.scheduler_name} {
  if (rules_.past_usage) ledger_.emplace(*rules_.past_usage);
}

void QueueState::update(const Ptr<api::Workload>& before, const Ptr<api::Workload>& after) {
  const ObjectKey& key = (after ? after : before)->meta.key;
  WorkloadInfo& entry = workloads_[key];
  history_.follow(entry, after.get());
  if (entry.workload && (!after || after->queue != entry.workload->queue)) leave_local_queue(entry);
  if (!after) {
    workloads_.erase(key);
    return;
  }
  if (entry.workload && !still_fits(*entry.workload, *after)) {
    entry.assumed.reset();
    end_claim(entry);
  }
  if (entry.workload && entry.workload->meta.generation != after->meta.generation) entry.demand.reset();
  entry.workload = after;
  local_queues_[local_queue_of(*after)].members.insert(&entry);
  reaccount(entry);
  follow_penalty(entry);
}

void QueueState::leave_local_queue(WorkloadInfo& entry) {
  end_claim(entry);
  drop_penalty(*entry.workload);
  account(entry, {});
  const auto queue = local_queues_.find(local_queue_of(*entry.workload));
  queue->second.members.erase(&entry);
  if (queue->second.members.empty()) local_queues_.erase(queue);
}

void QueueState::reaccount(WorkloadInfo& entry) {
  const api::WorkloadStatus& status = entry.workload->status;
  if (status.reservation() == nullptr) entry.vacated = false;
  if (!entry.assumed && (status.reservation() == nullptr || status.is_evicted() || status.is_finished())) {
    entry.preemption.reset();
  }
  Accounting accounting = accounting_of(entry);
  if (entry.nomination && accounting.usage_state != UsageState::Preempting) {
    end_claim(entry);
    accounting = accounting_of(entry);
  }
  account(entry, std::move(accounting));
}

Accounting QueueState::accounting_of(WorkloadInfo& entry) {
  const api::Workload& workload = *entry.workload;
  if (entry.admission() != nullptr || !seeks_quota(workload)) {
    if (!entry.assumed) entry.demand.reset();
    return entry.admission() != nullptr ? account_reserving(entry, rules_) : Accounting{};
  }
  if (!entry.demand) entry.demand = demand_of(workload, catalog_, rules_);
  const api::LocalQueue* local = catalog_.local_queues.find(local_queue_of(workload));
  return account_pending(entry, catalog_, local == nullptr ? nullptr : active_condition(local->spec.cluster_queue),
                         rules_);
}

void QueueState::account(WorkloadInfo& entry, Accounting accounting) {
  if (accounting == entry.accounting) return;
  if (eases(entry.accounting, accounting)) note_quota_freed(entry.accounting.cluster_queue);
  if (is_upheaval(entry.accounting, accounting)) ++upheavals_;
  const bool was_starting = entry.accounting.pods_not_ready;

  count(entry, -1);
  entry.accounting = std::move(accounting);
  count(entry, 1);

  entry.pending_reason.reset();
  if (!entry.accounting.queued) {
    entry.start_estimate = {};
    retell(entry.workload->meta.key);
  }
  if (entry.accounting.obstacle) tell(entry, *entry.accounting.obstacle);
  if (was_starting && starters_ == 0 && std::exchange(starters_awaited_, false)) {
    for (const auto& [name, queue] : cluster_queues_) {
      wake(name, [](const Inadmissibility& inadmissible) { return inadmissible.awaits_pods_ready; });
    }
  }
}

void QueueState::count(WorkloadInfo& entry, int sign) {
  const Accounting& accounting = entry.accounting;
  if (accounting.phase == Phase::Uncounted) return;
  if (accounting.pods_not_ready) starters_ += sign;
  if (accounting.endless) endless_tenants_ += sign;
  local_queues_.at(accounting.local_queue).counts.add(accounting, sign);
  events_.local_queues.insert(accounting.local_queue);
  if (accounting.cluster_queue.empty()) return;

  ClusterQueueEntry& queue = cluster_queues_[accounting.cluster_queue];
  queue.counts.add(accounting, sign);
  events_.cluster_queues.insert(accounting.cluster_queue);
  if (accounting.usage_state != UsageState::Preempting) quota_.add(accounting.cluster_queue, accounting.usage, sign);
  if (accounting.usage_state != UsageState::Evicting) outlook_.add(accounting.cluster_queue, accounting.usage, sign);
  if (accounting.queued) stirred_.insert(accounting.cluster_queue);
  const bool is_tenant = accounting.holds_quota() || accounting.usage_state == UsageState::Preempting;
  if (sign > 0) {
    if (accounting.queued) queue.lanes.add(entry);
    if (accounting.ends) endings_.emplace(std::pair(*accounting.ends, accounting.order), &entry);
    if (is_tenant) queue.holders.emplace(accounting.order, &entry);
    if (accounting.usage_state == UsageState::Preempting) queue.claimants.push_back(&entry);
  } else {
    if (accounting.queued) queue.lanes.remove(entry);
    if (accounting.ends) endings_.erase({*accounting.ends, accounting.order});
    if (is_tenant) queue.holders.erase(accounting.order);
    std::erase(queue.claimants, &entry);
    if (!queue.active_condition && queue.counts == QueueCounts{}) cluster_queues_.erase(accounting.cluster_queue);
  }
}

void QueueState::assume(const ObjectKey& workload, api::Admission admission, std::optional<Time> start) {
  WorkloadInfo& entry = workloads_.at(workload);
  assert(entry.accounting.queued);
  charge_penalty(entry);
  entry.assumed = std::move(admission);
  entry.assumed_start = start.transform(whole_seconds);
  entry.lacks_room_since.reset();
  entry.hold_timer.stop();
  reaccount(entry);
  events_.workloads.push_back(workload);
}

void QueueState::forget(const ObjectKey& workload, const Name& refusal) {
  const auto found = workloads_.find(workload);
  if (found == workloads_.end() || !found->second.assumed) return;
  found->second.assumed.reset();
  found->second.refusal = refusal;
  reaccount(found->second);
  drop_penalty(*found->second.workload);
}

void QueueState::retry(const ObjectKey& workload) {
  const auto found = workloads_.find(workload);
  if (found == workloads_.end()) return;
  found->second.refusal = {};
  reaccount(found->second);
}

void QueueState::set_vacated(const ObjectKey& workload, bool vacated) {
  const auto found = workloads_.find(workload);
  if (found == workloads_.end()) return;
  found->second.vacated = vacated;
  reaccount(found->second);
}

void QueueState::preempt(const ObjectKey& victim, Preemption preemption, std::span<const Name> chain, Time now) {
  WorkloadInfo& entry = workloads_.at(victim);
  history_.note_victim(entry, chain, now);
  entry.evictions->preemptor = preemption.preemptor ? preemption.preemptor->meta.key : ObjectKey{};
  if (entry.nomination) return drop_nomination(victim);
  entry.preemption = std::make_unique<Preemption>(std::move(preemption));
  reaccount(entry);
  events_.workloads.push_back(victim);
}

void QueueState::nominate(const ObjectKey& workload, Nomination claim) {
  WorkloadInfo& entry = workloads_.at(workload);
  assert(entry.accounting.queued);
  entry.nomination = std::make_unique<Nomination>(std::move(claim));
  reaccount(entry);
}

void QueueState::drop_nomination(const ObjectKey& workload) {
  WorkloadInfo& entry = workloads_.at(workload);
  end_claim(entry);
  reaccount(entry);
}

void QueueState::end_claim(WorkloadInfo& entry) {
  const auto claim = std::move(entry.nomination);
  if (!claim) return;
  std::ranges::move(claim->nominees, std::back_inserter(abandoned_));
  retell(entry.workload->meta.key);
}

api::Total QueueState::available(const Name& queue, const api::FlavorResource& key) const {
  const Account* now = quota_.account(queue, key);
  const Account* later = outlook_.account(queue, key);
  return now == nullptr || later == nullptr ? 0 : std::min(now->available(), later->available());
}

const QueueState::WorkloadsInOrder& QueueState::reserving(const Name& cluster_queue) const {
  static const WorkloadsInOrder none;
  const auto found = cluster_queues_.find(cluster_queue);
  return found == cluster_queues_.end() ? none : found->second.holders;
}

std::vector<const WorkloadInfo*> QueueState::preemptors(const Name& cluster_queue) const {
  const auto found = cluster_queues_.find(cluster_queue);
  return found == cluster_queues_.end() ? std::vector<const WorkloadInfo*>() : found->second.claimants;
}

const WorkloadInfo* QueueState::find(const ObjectKey& workload) const {
  const auto found = workloads_.find(workload);
  return found == workloads_.end() ? nullptr : &found->second;
}

const ActiveCondition* QueueState::active_condition(const Name& cluster_queue) const {
  const auto found = cluster_queues_.find(cluster_queue);
  return found == cluster_queues_.end() || !found->second.active_condition ? nullptr : &*found->second.active_condition;
}

const QueueCounts& QueueState::cluster_queue_counts(const Name& queue) const {
  return tally_in(cluster_queues_, queue);
}

const QueueCounts& QueueState::local_queue_counts(const ObjectKey& queue) const {
  return tally_in(local_queues_, queue);
}

}  // namespace berth::cache
