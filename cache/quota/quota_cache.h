#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include <boost/unordered_map.hpp>

#include "cache/quota/evictable.h"
#include "cache/quota/quota_tree.h"
#include "cache/quota/workload_info.h"

namespace berth::cache {

// The Workloads of one queue, counted. Assumed admissions count as reserving.
struct QueueCounts {
  // Leaves out entries of zero.
  using Totals = std::map<api::FlavorResource, api::Total>;

  void add(const Accounting& accounting, int sign);
  bool operator==(const QueueCounts&) const = default;

  std::int32_t pending = 0;
  std::int32_t reserving = 0;
  std::int32_t admitted = 0;
  Totals reservation;
  Totals usage;
  // The part of `reservation` that is not going to end by itself.
  Totals endless;
};

// A ClusterQueue's place in the current tree and in the projected one. Both are null for an unknown queue.
struct QueueQuota {
  // The quota that a pending Workload can have: that which is free in both.
  api::Total available(const api::FlavorResource& key) const;

  const QuotaNode* current = nullptr;
  const QuotaNode* projected = nullptr;
};

// How much quota is in use, and by whom.
class QuotaCache {
 public:
  using WorkloadsInOrder = std::map<QueueOrder, const WorkloadInfo*>;
  // The Workloads that hold quota and have a time limit, by when they reach it.
  using Endings = std::map<std::pair<Time, QueueOrder>, const WorkloadInfo*>;

  // Change either tree only through a QuotaTrial.
  const QuotaTree& current() const { return current_; }
  QuotaTree& current() { return current_; }
  // The usage once the evicted have stopped and the preemptors have started.
  const QuotaTree& projected() const { return projected_; }
  QuotaTree& projected() { return projected_; }
  QueueQuota of(const Name& queue) const { return {current_.queue(queue), projected_.queue(queue)}; }

  // The ClusterQueue's Workloads that hold quota, and its preemptors.
  const WorkloadsInOrder& reserving(const Name& queue) const { return find(queue).reserving; }
  // The ClusterQueue's Workloads that wait for their victims.
  const std::vector<const WorkloadInfo*>& preemptors(const Name& queue) const { return find(queue).preemptors; }
  const Evictable& evictable(const Name& queue) const { return find(queue).evictable; }
  // The Workloads of all queues that still hold quota, but are being evicted.
  const WorkloadsInOrder& evicting() const { return evicting_; }
  const Endings& endings() const { return endings_; }
  // The Workloads that run in room which was held for this one.
  const WorkloadsInOrder& guests_of(const WorkloadInfo& host) const;
  // The victims of this Workload that no preemption policy chose, by what is stored, so that a restart finds them.
  const WorkloadsInOrder& that_made_way_for(const WorkloadInfo& entry) const;
  const WorkloadsInOrder& movable() const { return movable_; }
  const QueueCounts& cluster_queue_counts(const Name& queue) const { return find(queue).counts; }
  const QueueCounts& local_queue_counts(const api::ObjectKey& queue) const;
  bool has_endless_usage() const { return endless_ > 0; }
  // Whether some admitted Workload's pods are not all ready.
  bool has_pods_not_ready() const { return pods_not_ready_ > 0; }

  // Records that the Workloads in this ClusterQueue's tree may now find quota or victims that they did not before.
  void note_freed(const Name& queue);
  bool has_freed() const { return !freed_.empty(); }
  std::unordered_set<Name> take_freed() { return std::exchange(freed_, {}); }
  // Grows with every call of `note_freed`.
  std::uint64_t freed_generation() const { return freed_generation_; }
  // Grows with every change that bears on forecasts, other than a Workload's start or end.
  std::uint64_t forecast_generation() const { return forecast_generation_; }

 private:
  friend class QueueState;

  struct ClusterQueueUsage {
    WorkloadsInOrder reserving;
    std::vector<const WorkloadInfo*> preemptors;
    Evictable evictable;
    QueueCounts counts;
  };

  const ClusterQueueUsage& find(const Name& queue) const;
  void rebuild(const QueueCatalog& catalog);
  void add_queue(const api::ClusterQueue& queue);
  void add_cohort(const api::Cohort& cohort, const QueueCatalog& catalog);
  void note_freed_everywhere();
  void note_change(const Accounting& before, const Accounting& after);
  // A `sign` of 1 adds the Workload's present accounting, and -1 takes it out.
  void add(const WorkloadInfo& info, int sign);
  void index(const WorkloadInfo& info, int sign);

  QuotaTree current_;
  QuotaTree projected_;
  // A queue is in these while a Workload counts in it, whether or not its object exists.
  boost::unordered_map<Name, ClusterQueueUsage, std::hash<Name>> cluster_queues_;
  std::unordered_map<api::ObjectKey, QueueCounts> local_queues_;
  WorkloadsInOrder evicting_;
  Endings endings_;
  std::unordered_map<Name, WorkloadsInOrder> guests_;
  std::unordered_map<Name, WorkloadsInOrder> made_way_;
  WorkloadsInOrder movable_;
  std::int64_t endless_ = 0;
  std::int64_t pods_not_ready_ = 0;
  std::unordered_set<Name> freed_;
  std::uint64_t freed_generation_ = 0;
  std::uint64_t forecast_generation_ = 0;
};

}  // namespace berth::cache
