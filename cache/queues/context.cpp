// QueueState's handling of Workloads. Changes to the objects around them are in context_catalog.cpp.

#include "cache/queues/context.h"

#include <fmt/core.h>

#include <cassert>

namespace berth::cache {
namespace {

using api::Name;
using api::ObjectKey;
using Phase = Filing::Phase;

void add_to(QueueTally::Totals& totals, const Usage& usage, int sign) {
  for (const auto& [key, amount] : usage) {
    if ((totals[key] += api::Total{amount} * sign) == 0) totals.erase(key);
  }
}

ObjectKey local_queue_of(const api::Workload& workload) { return {workload.meta.key.ns, workload.queue}; }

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
  if (filing.phase != Phase::Admitted) return;
  admitted += sign;
  add_to(usage, filing.usage, sign);
}

void QueueState::update(const Ptr<api::Workload>& before, const Ptr<api::Workload>& after) {
  const ObjectKey& key = (after ? after : before)->meta.key;
  WorkloadEntry& entry = workloads_[key];
  if (entry.workload && (!after || after->queue != entry.workload->queue)) leave_local_queue(entry);
  if (!after) {
    workloads_.erase(key);
    return;
  }
  if (entry.workload) {
    if (!still_fits(*entry.workload, *after)) entry.assumed.reset();
    if (entry.workload->meta.generation != after->meta.generation) entry.demand.reset();
  }
  entry.workload = after;
  local_queues_[local_queue_of(*after)].members.insert(&entry);
  refile(entry);
}

void QueueState::leave_local_queue(WorkloadEntry& entry) {
  file(entry, {});
  const auto queue = local_queues_.find(local_queue_of(*entry.workload));
  queue->second.members.erase(&entry);
  if (queue->second.members.empty()) local_queues_.erase(queue);
}

void QueueState::refile(WorkloadEntry& entry) {
  const api::Workload& workload = *entry.workload;
  if (entry.admission() != nullptr || !seeks_quota(workload)) {
    if (!entry.assumed) entry.demand.reset();
    file(entry, entry.admission() != nullptr ? file_holder(entry) : Filing{});
    return;
  }
  if (!entry.demand) entry.demand = demand_of(workload, catalog_, rules_);
  const api::LocalQueue* local = catalog_.local_queues.find(local_queue_of(workload));
  file(entry, file_waiter(entry, catalog_, local == nullptr ? nullptr : activity(local->spec.cluster_queue), rules_));
}

void QueueState::file(WorkloadEntry& entry, Filing filing) {
  if (filing == entry.filing) return;
  const Filing& old = entry.filing;
  if (!old.usage.empty() && (old.usage != filing.usage || old.cluster_queue != filing.cluster_queue)) {
    eased_.insert(old.cluster_queue);
  }
  const bool was_starting = old.starting;

  count(entry, -1);
  entry.filing = std::move(filing);
  count(entry, 1);

  entry.wait.reset();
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
  local_queues_.at(filing.local_queue).tally.add(filing, sign);
  news_.local_queues.insert(filing.local_queue);
  if (filing.cluster_queue.empty()) return;

  ClusterQueueEntry& queue = cluster_queues_[filing.cluster_queue];
  queue.tally.add(filing, sign);
  news_.cluster_queues.insert(filing.cluster_queue);
  if (filing.place) stirred_.insert(filing.cluster_queue);
  if (sign > 0) {
    quota_.charge(filing.cluster_queue, filing.usage);
    if (filing.place) queue.line.add(entry);
  } else {
    quota_.release(filing.cluster_queue, filing.usage);
    if (filing.place) queue.line.remove(entry);
    if (!queue.activity && queue.tally == QueueTally{}) cluster_queues_.erase(filing.cluster_queue);
  }
}

void QueueState::tell(WorkloadEntry& entry, const Wait& wait) {
  const bool known =
      entry.wait && entry.wait->reason == wait.reason && api::same_cause(entry.wait->message.str(), wait.message.str());
  entry.wait = wait;
  if (!known) news_.workloads.push_back(entry.workload->meta.key);
}

WaitingLine::QuotaTest QueueState::quota_test(const Name& queue) const {
  return [this, &queue](const Shortfall& shortfall) {
    const Account* account = quota_.account(queue, shortfall.key);
    return account != nullptr && account->available() >= shortfall.needed;
  };
}

std::set<Name> QueueState::take_stirred(Changes node_changes) {
  if (!eased_.empty() || !node_changes.empty()) {
    std::unordered_set<const void*> trees;
    for (const Name& queue : std::exchange(eased_, {})) trees.insert(quota_.tree_of(queue));
    for (auto& [name, queue] : cluster_queues_) {
      if (queue.line.empty()) continue;
      if (queue.line.wake_for_nodes(node_changes)) stirred_.insert(name);
      if (trees.contains(quota_.tree_of(name)) && queue.line.wake_for_quota(quota_test(name))) stirred_.insert(name);
    }
  }
  return std::exchange(stirred_, {});
}

const WorkloadEntry* QueueState::head(const Name& queue) {
  const api::ClusterQueue* object = catalog_.cluster_queues.named(queue);
  if (object == nullptr) return nullptr;
  WaitingLine& line = cluster_queues_.at(queue).line;
  const WorkloadEntry* first = line.head(object->spec.strict_fifo, quota_test(queue));
  if (first == nullptr && object->spec.strict_fifo && !line.empty()) {
    const Wait behind{
        api::reason::pending,
        fmt::format("ClusterQueue {} is StrictFIFO, and a Workload ahead of this one cannot start yet", queue.str())};
    line.tell_the_rest(behind, [this](WorkloadEntry& entry, const Wait& wait) { tell(entry, wait); });
  }
  return first;
}

void QueueState::assume(const ObjectKey& workload, api::Admission admission) {
  WorkloadEntry& entry = workloads_.at(workload);
  assert(entry.filing.place);
  entry.assumed = std::move(admission);
  refile(entry);
  news_.workloads.push_back(workload);
}

void QueueState::park(const ObjectKey& workload, Blocker blocker) {
  WorkloadEntry& entry = workloads_.at(workload);
  const Name& queue = entry.filing.cluster_queue;
  starters_awaited_ |= blocker.behind_starters;
  cluster_queues_.at(queue).line.park(entry, std::move(blocker),
                                      [this](WorkloadEntry& member, const Wait& wait) { tell(member, wait); });
  stirred_.insert(queue);
}

void QueueState::forget(const ObjectKey& workload, const Name& refusal) {
  const auto found = workloads_.find(workload);
  if (found == workloads_.end() || !found->second.assumed) return;
  found->second.assumed.reset();
  found->second.refusal = refusal;
  refile(found->second);
}

void QueueState::retry(const ObjectKey& workload) {
  const auto found = workloads_.find(workload);
  if (found == workloads_.end()) return;
  found->second.refusal = {};
  refile(found->second);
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
