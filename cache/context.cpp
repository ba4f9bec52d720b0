// How QueueState files Workloads.

#include "cache/context.h"

#include <algorithm>
#include <cassert>

namespace berth::cache {
namespace {

using api::ObjectKey;
using Phase = Filing::Phase;
using Tenure = Filing::Tenure;

void add_to(QueueTally::Totals& totals, const Usage& usage, int sign) {
  for (const auto& [key, amount] : usage) {
    api::Total& total = totals[key];
    total += api::Total{amount} * sign;
    if (total == 0) totals.erase(key);
  }
}

// Whether another Workload may now get quota, or find victims, that it could not before.
bool eases(const Filing& before, const Filing& after) {
  if (before.usage.empty()) return false;
  const bool leaves = before.tenure != Tenure::Leaving && after.tenure == Tenure::Leaving;
  return leaves || before.usage != after.usage || before.cluster_queue != after.cluster_queue ||
         before.rank.priority > after.rank.priority || before.ends != after.ends;
}

bool is_upheaval(const Filing& before, const Filing& after) {
  if (before.tenure == Tenure::Awaited || after.tenure == Tenure::Awaited) return true;
  return before.holds_quota() && after.holds_quota() && (before.ends != after.ends || before.tenure != after.tenure);
}

// Whether an admission that was decided for `before` may still be written over `after`.
bool still_fits(const api::Workload& before, const api::Workload& after) {
  return before.meta.generation == after.meta.generation && seeks_quota(after) && after.gated_by.empty() &&
         !after.status.requeue_at && after.status.conditions.if_false(api::condition::requeued) == nullptr &&
         before.status.reclaimable == after.status.reclaimable;
}

template <typename Entries, typename Key>
const QueueTally& tally_in(const Entries& entries, const Key& key) {
  static const QueueTally nothing;
  const auto found = entries.find(key);
  return found == entries.end() ? nothing : found->second.tally;
}

}  // namespace

void QueueTally::add(const Filing& filing, int sign) {
  if (filing.phase == Phase::Pending) pending += sign;
  if (!filing.holds_quota()) return;
  reserving += sign;
  add_to(reservation, filing.usage, sign);
  if (filing.endless) add_to(endless, filing.usage, sign);
  if (filing.phase != Phase::Admitted) return;
  admitted += sign;
  add_to(usage, filing.usage, sign);
}

QueueState::QueueState(QueueRules rules) : rules_(std::move(rules)), catalog_{.scheduler_name = rules_.scheduler_name} {
  if (rules_.past_usage) ledger_.emplace(*rules_.past_usage);
}

void QueueState::update(const Ptr<api::Workload>& before, const Ptr<api::Workload>& after) {
  const ObjectKey& key = (after ? after : before)->meta.key;
  WorkloadEntry& entry = workloads_[key];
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
  refile(entry);
  follow_penalty(entry);
}

void QueueState::leave_local_queue(WorkloadEntry& entry) {
  end_claim(entry);
  drop_penalty(*entry.workload);
  file(entry, {});
  const auto queue = local_queues_.find(local_queue_of(*entry.workload));
  queue->second.members.erase(&entry);
  if (queue->second.members.empty()) local_queues_.erase(queue);
}

void QueueState::refile(WorkloadEntry& entry) {
  const api::WorkloadStatus& status = entry.workload->status;
  if (status.reservation() == nullptr) entry.vacated = false;
  if (!entry.assumed && (status.reservation() == nullptr || status.is_evicted() || status.is_finished())) {
    entry.preemption.reset();
  }
  Filing filing = filing_of(entry);
  if (entry.claim && filing.tenure != Tenure::Awaited) {
    end_claim(entry);
    filing = filing_of(entry);
  }
  file(entry, std::move(filing));
}

Filing QueueState::filing_of(WorkloadEntry& entry) {
  const api::Workload& workload = *entry.workload;
  if (entry.admission() != nullptr || !seeks_quota(workload)) {
    if (!entry.assumed) entry.demand.reset();
    return entry.admission() != nullptr ? file_holder(entry, rules_) : Filing{};
  }
  if (!entry.demand) entry.demand = demand_of(workload, catalog_, rules_);
  const api::LocalQueue* local = catalog_.local_queues.find(local_queue_of(workload));
  return file_waiter(entry, catalog_, local == nullptr ? nullptr : activity(local->spec.cluster_queue), rules_);
}

void QueueState::file(WorkloadEntry& entry, Filing filing) {
  if (filing == entry.filing) return;
  if (eases(entry.filing, filing)) ease(entry.filing.cluster_queue);
  if (is_upheaval(entry.filing, filing)) ++upheavals_;
  const bool was_starting = entry.filing.starting;

  count(entry, -1);
  entry.filing = std::move(filing);
  count(entry, 1);

  entry.wait.reset();
  if (!entry.filing.place) {
    entry.prospects = {};
    retell(entry.workload->meta.key);
  }
  if (entry.filing.obstacle) tell(entry, *entry.filing.obstacle);
  if (was_starting && starters_ == 0 && std::exchange(starters_awaited_, false)) {
    for (const auto& [name, queue] : cluster_queues_) {
      wake(name, [](const Blocker& blocker) { return blocker.behind_starters; });
    }
  }
}

void QueueState::count(WorkloadEntry& entry, int sign) {
  const Filing& filing = entry.filing;
  if (filing.phase == Phase::Uncounted) return;
  if (filing.starting) starters_ += sign;
  if (filing.endless) endless_tenants_ += sign;
  local_queues_.at(filing.local_queue).tally.add(filing, sign);
  news_.local_queues.insert(filing.local_queue);
  if (filing.cluster_queue.empty()) return;

  ClusterQueueEntry& queue = cluster_queues_[filing.cluster_queue];
  queue.tally.add(filing, sign);
  news_.cluster_queues.insert(filing.cluster_queue);
  if (filing.tenure != Tenure::Awaited) quota_.add(filing.cluster_queue, filing.usage, sign);
  if (filing.tenure != Tenure::Leaving) outlook_.add(filing.cluster_queue, filing.usage, sign);
  if (filing.place) stirred_.insert(filing.cluster_queue);
  const bool is_tenant = filing.holds_quota() || filing.tenure == Tenure::Awaited;
  if (sign > 0) {
    if (filing.place) queue.lanes.add(entry);
    if (filing.ends) endings_.emplace(std::pair(*filing.ends, filing.rank), &entry);
    if (is_tenant) queue.tenants.emplace(filing.rank, &entry);
    if (filing.tenure == Tenure::Awaited) queue.claimants.push_back(&entry);
  } else {
    if (filing.place) queue.lanes.remove(entry);
    if (filing.ends) endings_.erase({*filing.ends, filing.rank});
    if (is_tenant) queue.tenants.erase(filing.rank);
    std::erase(queue.claimants, &entry);
    if (!queue.activity && queue.tally == QueueTally{}) cluster_queues_.erase(filing.cluster_queue);
  }
}

void QueueState::assume(const ObjectKey& workload, api::Admission admission, std::optional<Time> start) {
  WorkloadEntry& entry = workloads_.at(workload);
  assert(entry.filing.place);
  charge_penalty(entry);
  entry.assumed = std::move(admission);
  entry.assumed_start = start.transform(whole_seconds);
  entry.roomless_since.reset();
  entry.hold.stop();
  refile(entry);
  news_.workloads.push_back(workload);
}

void QueueState::forget(const ObjectKey& workload, const Name& refusal) {
  const auto found = workloads_.find(workload);
  if (found == workloads_.end() || !found->second.assumed) return;
  found->second.assumed.reset();
  found->second.refusal = refusal;
  refile(found->second);
  drop_penalty(*found->second.workload);
}

void QueueState::retry(const ObjectKey& workload) {
  const auto found = workloads_.find(workload);
  if (found == workloads_.end()) return;
  found->second.refusal = {};
  refile(found->second);
}

void QueueState::set_vacated(const ObjectKey& workload, bool vacated) {
  const auto found = workloads_.find(workload);
  if (found == workloads_.end()) return;
  found->second.vacated = vacated;
  refile(found->second);
}

void QueueState::preempt(const ObjectKey& victim, Preemption preemption, std::span<const Name> causes, Time now) {
  WorkloadEntry& entry = workloads_.at(victim);
  history_.note_victim(entry, causes, now);
  entry.evictions->preemptor = preemption.preemptor ? preemption.preemptor->meta.key : ObjectKey{};
  if (entry.claim) return drop_claim(victim);
  entry.preemption = std::make_unique<Preemption>(std::move(preemption));
  refile(entry);
  news_.workloads.push_back(victim);
}

void QueueState::claim(const ObjectKey& workload, Claim claim) {
  WorkloadEntry& entry = workloads_.at(workload);
  assert(entry.filing.place);
  entry.claim = std::make_unique<Claim>(std::move(claim));
  refile(entry);
}

void QueueState::drop_claim(const ObjectKey& workload) {
  WorkloadEntry& entry = workloads_.at(workload);
  end_claim(entry);
  refile(entry);
}

void QueueState::end_claim(WorkloadEntry& entry) {
  const auto claim = std::move(entry.claim);
  if (!claim) return;
  std::ranges::move(claim->nominees, std::back_inserter(abandoned_));
  retell(entry.workload->meta.key);
}

api::Total QueueState::available(const Name& queue, const api::FlavorResource& key) const {
  const Account* now = quota_.account(queue, key);
  const Account* later = outlook_.account(queue, key);
  return now == nullptr || later == nullptr ? 0 : std::min(now->available(), later->available());
}

const QueueState::Tenants& QueueState::tenants(const Name& cluster_queue) const {
  static const Tenants none;
  const auto found = cluster_queues_.find(cluster_queue);
  return found == cluster_queues_.end() ? none : found->second.tenants;
}

std::vector<const WorkloadEntry*> QueueState::claimants(const Name& cluster_queue) const {
  const auto found = cluster_queues_.find(cluster_queue);
  return found == cluster_queues_.end() ? std::vector<const WorkloadEntry*>() : found->second.claimants;
}

const WorkloadEntry* QueueState::find(const ObjectKey& workload) const {
  const auto found = workloads_.find(workload);
  return found == workloads_.end() ? nullptr : &found->second;
}

const Activity* QueueState::activity(const Name& cluster_queue) const {
  const auto found = cluster_queues_.find(cluster_queue);
  return found == cluster_queues_.end() || !found->second.activity ? nullptr : &*found->second.activity;
}

const QueueTally& QueueState::cluster_tally(const Name& queue) const { return tally_in(cluster_queues_, queue); }

const QueueTally& QueueState::local_tally(const ObjectKey& queue) const { return tally_in(local_queues_, queue); }

}  // namespace berth::cache
