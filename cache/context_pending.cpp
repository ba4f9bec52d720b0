// How QueueState parks Workloads, and wakes those that a change can help.

#include <fmt/core.h>

#include <algorithm>

#include "cache/context.h"
#include "cache/quota/equivalence.h"

namespace berth::cache {
namespace {

using api::ObjectKey;

bool borrows(const QuotaNode& node) {
  return std::ranges::any_of(node.accounts, [](const auto& entry) { return entry.second.borrowed() > 0; });
}

void for_each_queue_below(const QuotaNode& node, const auto& visit) {
  if (!node.is_cohort) visit(node.name);
  for (const QuotaNode* child : node.children) for_each_queue_below(*child, visit);
}

}  // namespace

const WorkloadInfo* QueueState::head(const Name& queue, const PendingQueue::HopeTest& has_hope) {
  const api::ClusterQueue* object = catalog_.cluster_queues.named(queue);
  if (object == nullptr) return nullptr;
  PendingByLocalQueue& lanes = cluster_queues_.at(queue).lanes;
  const bool strict = object->spec.strict_fifo && !object->spec.backfill;
  if (object->spec.backfill && !lanes.empty()) {
    const WorkloadInfo& front = *first_in(queue);
    lanes.line_of(front).promote(front);
  }
  const WorkloadInfo* first = lanes.head(strict, has_hope, std::bind_front(&QueueState::past_usage, this));
  if (first != nullptr || !strict) return first;
  // A claimant's victims may have gone back in line ahead of it, and must not get what they freed.
  for (const WorkloadInfo* preemptor : cluster_queues_.at(queue).claimants) {
    if (lanes.line_of(*preemptor).is_awake(*preemptor)) return preemptor;
  }

  lanes.for_any([&](PendingQueue& line) {
    if (!line.has_untold()) return false;
    const PendingReason behind{
        api::reason::pending,
        fmt::format("ClusterQueue {} is StrictFIFO, and a Workload ahead of this one cannot start yet", queue.str())};
    line.tell_the_rest(behind, std::bind_front(&QueueState::tell, this));
    return true;
  });
  return nullptr;
}

const WorkloadInfo* QueueState::first_in(const Name& queue) {
  const auto found = cluster_queues_.find(queue);
  return found == cluster_queues_.end() ? nullptr
                                        : found->second.lanes.first(std::bind_front(&QueueState::past_usage, this));
}

void QueueState::park(const ObjectKey& workload, Inadmissibility inadmissible) {
  WorkloadInfo& entry = workloads_.at(workload);
  // Other pods' anti-affinity is in its way, and need not be in that of the rest of its group.
  if ((inadmissible.events | inadmissible.events_if_victims).intersects(ClusterEvent::AffinityChanged) &&
      has_labels_outside_hash(*entry.workload)) {
    Accounting apart = entry.accounting;
    apart.queued.value().equivalence_hash = unique_equivalence_hash(*entry.workload);
    account(entry, std::move(apart));
  }
  const Name& queue = entry.accounting.cluster_queue;
  starters_awaited_ |= inadmissible.awaits_pods_ready;
  if (inadmissible.hold_owner) named_owners_.insert(*inadmissible.hold_owner);
  if (inadmissible.retry_at) alarms_.emplace(*inadmissible.retry_at, queue);
  PendingQueue& line = cluster_queues_.at(queue).lanes.line_of(entry);
  if (line.park(entry, std::move(inadmissible), std::bind_front(&QueueState::tell, this)))
    with_stragglers_.insert(queue);
  awaited_ |= line.awaited();
  stirred_.insert(queue);
}

void QueueState::tell(WorkloadInfo& entry, const PendingReason& wait) {
  if (entry.pending_reason == wait) return;
  const bool known = entry.pending_reason && entry.pending_reason->reason == wait.reason &&
                     api::same_cause(entry.pending_reason->message.str(), wait.message.str());
  entry.pending_reason = wait;
  if (!known) events_.workloads.push_back(entry.workload->meta.key);
}

void QueueState::retell(const ObjectKey& owner) {
  if (named_owners_.erase(owner) == 0) return;
  for (auto& [name, queue] : cluster_queues_) {
    if (queue.lanes.for_any([&](PendingQueue& line) { return line.retell(owner); })) stirred_.insert(name);
  }
}

std::size_t QueueState::tell_stragglers() {
  std::size_t told = 0;
  for (const Name& name : std::exchange(with_stragglers_, {})) {
    const auto queue = cluster_queues_.find(name);
    if (queue == cluster_queues_.end()) continue;
    queue->second.lanes.for_any([&](PendingQueue& line) {
      told += line.tell_stragglers(std::bind_front(&QueueState::tell, this));
      return false;
    });
  }
  return told;
}

void QueueState::tell_prospects(const ObjectKey& workload, const Name& prospects) {
  const auto found = workloads_.find(workload);
  if (found == workloads_.end() || !found->second.accounting.queued) return;
  if (std::exchange(found->second.start_estimate, prospects) != prospects) events_.workloads.push_back(workload);
}

void QueueState::note_quota_freed(const Name& queue) {
  ++easings_;
  eased_.insert(queue);
}

std::set<Name> QueueState::take_stirred(const NodeEvents& news, const PendingQueue::HopeTest& has_hope, Time now) {
  for (; !alarms_.empty() && alarms_.begin()->first <= now; alarms_.erase(alarms_.begin())) {
    wake(alarms_.begin()->second,
         [&](const Inadmissibility& inadmissible) { return inadmissible.retry_at && *inadmissible.retry_at <= now; });
  }
  if (!eased_.empty()) wake_for_quota(has_hope);
  if (awaited_.intersects(news.events)) wake_for_nodes(news, has_hope);
  return std::exchange(stirred_, {});
}

std::optional<Time> QueueState::next_alarm() const {
  return alarms_.empty() ? std::nullopt : std::optional(alarms_.begin()->first);
}

// A head that is awake already is stirred too, since it may now borrow less.
void QueueState::wake_for_quota(const PendingQueue::HopeTest& has_hope) {
  std::unordered_set<const QuotaNode*> trees;
  for (const Name& queue : std::exchange(eased_, {})) trees.insert(outlook_.root_of(queue));
  trees.erase(nullptr);
  LastBorrowers borrowers;
  for (const QuotaNode* tree : trees) {
    for_each_queue_below(*tree, [&](const Name& name) {
      const auto queue = cluster_queues_.find(name);
      if (queue == cluster_queues_.end() || queue->second.lanes.empty()) return;
      const PendingQueue::VictimTest has_victims = victim_test(name, borrowers);
      const auto is_awake = [&](PendingQueue& line) {
        return line.wake_for_quota(has_hope, has_victims) || line.has_awake();
      };
      if (queue->second.lanes.for_any(is_awake)) stirred_.insert(name);
    });
  }
}

void QueueState::wake_for_nodes(const NodeEvents& news, const PendingQueue::HopeTest& has_hope) {
  LastBorrowers borrowers;
  awaited_ = {};
  for (auto& [name, queue] : cluster_queues_) {
    const auto wakes = [&](PendingQueue& line) {
      const bool woke =
          line.awaited().intersects(news.events) && line.wake_for_nodes(news, has_hope, victim_test(name, borrowers));
      awaited_ |= line.awaited();
      return woke;
    };
    if (!queue.lanes.empty() && queue.lanes.for_any(std::cref(wakes))) stirred_.insert(name);
  }
}

void QueueState::wake_deferring(const Name& queue, std::span<const NodeId> nodes,
                                const PendingQueue::ProspectTest& prospect_of) {
  LastBorrowers borrowers;
  const auto wake_in = [&](const Name& name, ClusterQueueEntry& entry) {
    const auto wakes = [&](PendingQueue& line) {
      return line.wake_deferring(nodes, prospect_of, victim_test(name, borrowers));
    };
    if (entry.lanes.for_any(std::cref(wakes))) stirred_.insert(name);
  };
  if (queue.empty()) {
    for (auto& [name, entry] : cluster_queues_) wake_in(name, entry);
  } else if (const auto found = cluster_queues_.find(queue); found != cluster_queues_.end()) {
    wake_in(queue, found->second);
  }
}

PendingQueue::VictimTest QueueState::victim_test(const Name& queue, LastBorrowers& known) const {
  return [this, &queue, &known](const QueueOrder& rank) {
    const api::PreemptionPolicy& policy = catalog_.cluster_queues.named(queue)->spec.preemption;
    const WorkloadsInOrder& own = reserving(queue);
    if (!own.empty() && may_evict(policy.within_queue, rank, own.rbegin()->first)) return true;
    if (policy.reclaim == api::PreemptionPolicy::Victims::Never) return false;
    const auto [tree, unknown] = known.try_emplace(outlook_.root_of(queue));
    if (unknown) tree->second = last_borrowers(*tree->first);
    return std::ranges::any_of(tree->second,
                               [&](const QueueOrder& last) { return may_evict(policy.reclaim, rank, last); });
  };
}

// The least important tenant of each ClusterQueue below `node` that borrows.
std::vector<QueueOrder> QueueState::last_borrowers(const QuotaNode& node) const {
  if (!node.is_cohort)
    return borrows(node) ? std::vector{reserving(node.name).rbegin()->first} : std::vector<QueueOrder>{};
  std::vector<QueueOrder> ranks;
  for (const QuotaNode* child : node.children) std::ranges::move(last_borrowers(*child), std::back_inserter(ranks));
  return ranks;
}

void QueueState::wake(const Name& queue, const std::function<bool(const Inadmissibility&)>& helped) {
  const auto found = cluster_queues_.find(queue);
  if (found == cluster_queues_.end()) return;
  if (found->second.lanes.for_any([&](PendingQueue& line) { return line.wake_if(helped); })) stirred_.insert(queue);
}

void QueueState::wake_all_in(const Name& queue) {
  wake(queue, [](const Inadmissibility& /*blocker*/) { return true; });
}

}  // namespace berth::cache
