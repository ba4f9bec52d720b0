#pragma once

#include <optional>
#include <set>
#include <tuple>
#include <unordered_set>
#include <utility>

#include <boost/unordered_map.hpp>

#include "cache/pending/pending_queue.h"
#include "cache/quota/admission_fair_sharing.h"

namespace berth::cache {

// The pending Workloads of every ClusterQueue.
//
// A ClusterQueue is *dirty* when its head may have changed. Which changes can help which Workload is for the scheduler
// to say, through the `requeue` functions. Each takes a `judge` as PendingQueue::requeue does.
class PendingQueues {
 public:
  using State = Waiter::State;

  PendingQueues(const AdmissionFairSharing& fair_sharing, std::set<Name>& dirty, StaleStatuses& stale)
      : fair_sharing_(fair_sharing), dirty_(dirty), stale_(stale) {}

  // The first Workload of the ClusterQueue, admissible or not. Null if none waits.
  const WorkloadInfo* first(const Name& queue);
  QueuePosition position_of(const WorkloadInfo& info) const;
  // Calls `visit` with each group of every ClusterQueue, in no particular order.
  void for_each_group(const auto& visit) const {
    for (const auto& [name, entry] : cluster_queues_) entry.pending.for_each_group(visit);
  }
  bool empty() const { return cluster_queues_.empty(); }
  // Whether a Workload has ever waited for a change that a new borrower may bring.
  bool awaits_more_than_free_quota() const { return awaits_more_than_free_quota_; }
  PendingGroup& group_of(const WorkloadInfo& info) { return queue_of(info).group_of(info); }
  PendingQueue& queue_of(const WorkloadInfo& info) { return cluster_queues_.at(info.accounting.cluster_queue).pending; }
  void activate(PendingGroup& group);
  // See PendingQueue::scout_for.
  void scout_for(PendingGroup& group, std::size_t key, RequeueHints hints);
  std::set<Name> take_dirty() { return std::exchange(dirty_, {}); }

  // An empty `queue` means all ClusterQueues.
  template <typename Judge>
  void requeue(const Name& queue, const Judge& judge);
  // Skips the queues in which no group waits for quota. A head that is active may now borrow less, so its queue
  // becomes dirty too.
  template <typename Judge>
  void requeue_for_quota(const Name& queue, const Judge& judge);
  // Skips the queues in which no group waits for any of the events.
  template <typename Judge>
  void requeue_for_events(ClusterEvents events, const Judge& judge);
  // An empty `queue` means all ClusterQueues.
  void activate_all(const Name& queue);
  // Activates the groups whose `retry_at` has come.
  void activate_due(Time now);
  std::optional<Time> next_retry() const;
  // Activates the groups whose reason names this Workload as the owner of a hold that has now ended.
  void note_hold_ended(const api::ObjectKey& owner);

  // For a StrictFIFO queue whose first Workload is inadmissible: gives that as the reason of those behind it.
  void note_blocked_by_head(const Name& queue);
  // Whether Workloads far back in a large group, or on a list, still have an earlier reason.
  bool has_stale_reasons() const { return !with_stale_reasons_.empty(); }
  // Returns how many Workloads it brought up to date, or activated for that.
  std::size_t refresh_stale_reasons();

 private:
  friend class QueueState;

  struct ClusterQueueEntry {
    PendingQueue pending;
    // The group that last blocked this StrictFIFO queue, until its last member leaves.
    PendingGroup* blocking = nullptr;
  };

  void add(WorkloadInfo& info, double expected_cost);
  void remove(WorkloadInfo& info);
  void reorder(const Name& queue, const std::function<std::optional<double>(const WorkloadInfo&)>& cost_of);
  void mark_inadmissible(const WorkloadInfo& info, Inadmissibility why);
  void note_all_pods_ready();
  // For a Workload whose group is about to end, or to get other hints.
  void drop_retry(const WorkloadInfo& info);

  // Calls `visit` with the PendingQueue of the ClusterQueue, or with all for an empty name. Returning true dirties it.
  template <typename Visit>
  void visit_queues(const Name& queue, const Visit& visit);

  const AdmissionFairSharing& fair_sharing_;
  std::set<Name>& dirty_;
  StaleStatuses& stale_;
  // Only those in which a Workload waits.
  boost::unordered_map<Name, ClusterQueueEntry, std::hash<Name>> cluster_queues_;
  // With the ClusterQueue, and the key of the group.
  std::set<std::tuple<Time, Name, std::size_t>> retries_;
  std::set<Name> with_stale_reasons_;
  // The next four are supersets of what the groups wait for.
  ClusterEvents awaited_events_;
  std::unordered_set<api::ObjectKey> named_owners_;
  bool awaits_pods_ready_ = false;
  bool awaits_more_than_free_quota_ = false;
};

template <typename Visit>
void PendingQueues::visit_queues(const Name& queue, const Visit& visit) {
  const auto visit_entry = [&](auto& entry) {
    if (visit(entry.second.pending)) dirty_.insert(entry.first);
  };
  if (queue.empty()) {
    std::ranges::for_each(cluster_queues_, visit_entry);
  } else if (const auto found = cluster_queues_.find(queue); found != cluster_queues_.end()) {
    visit_entry(*found);
  }
}

template <typename Judge>
void PendingQueues::requeue(const Name& queue, const Judge& judge) {
  visit_queues(queue, [&](PendingQueue& pending) { return pending.requeue(judge); });
}

template <typename Judge>
void PendingQueues::requeue_for_quota(const Name& queue, const Judge& judge) {
  visit_queues(queue, [&](PendingQueue& pending) {
    if (pending.awaits_quota()) pending.requeue(judge);
    return pending.has_any_to_try();
  });
}

template <typename Judge>
void PendingQueues::requeue_for_events(ClusterEvents events, const Judge& judge) {
  if (!awaited_events_.intersects(events)) return;
  awaited_events_ = {};
  visit_queues({}, [&](PendingQueue& pending) {
    const bool moved = pending.awaited_events().intersects(events) && pending.requeue(judge);
    awaited_events_ |= pending.awaited_events();
    return moved;
  });
}

}  // namespace berth::cache
