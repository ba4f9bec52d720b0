#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cache/locks.h"
#include "cache/nodes/changes.h"
#include "cache/queues/catalog.h"
#include "cache/queues/filing.h"
#include "cache/queues/quota_tree.h"
#include "cache/queues/waiting_line.h"
#include "cache/queues/workload_entry.h"

namespace berth::cache {

// The Workloads of one queue, counted. Assumed admissions count as reserving.
struct QueueTally {
  // Without entries of zero.
  using Totals = std::map<api::FlavorResource, api::Total>;

  void add(const Filing& filing, int sign);
  bool operator==(const QueueTally&) const = default;

  std::int32_t pending = 0;
  std::int32_t reserving = 0;
  std::int32_t admitted = 0;
  Totals reservation;
  Totals usage;
};

// The objects whose stored status may no longer be true.
struct QueueNews {
  bool empty() const { return workloads.empty() && cluster_queues.empty() && local_queues.empty(); }

  std::vector<api::ObjectKey> workloads;
  std::unordered_set<api::Name> cluster_queues;
  std::unordered_set<api::ObjectKey> local_queues;
};

// Queues, quota, and every Workload's progress. It never locks.
class QueueState {
 public:
  explicit QueueState(QueueRules rules = {}) : rules_(std::move(rules)) {}
  QueueState(const QueueState&) = delete;
  QueueState& operator=(const QueueState&) = delete;

  // What the informers saw, in any order. A null `before` means added, and a null `after` deleted.
  void update(const Ptr<api::ResourceFlavor>& before, const Ptr<api::ResourceFlavor>& after);
  void update(const Ptr<api::ClusterQueue>& before, const Ptr<api::ClusterQueue>& after);
  void update(const Ptr<api::LocalQueue>& before, const Ptr<api::LocalQueue>& after);
  void update(const Ptr<api::Cohort>& before, const Ptr<api::Cohort>& after);
  void update(const Ptr<api::AdmissionCheck>& before, const Ptr<api::AdmissionCheck>& after);
  void update(const Ptr<api::Topology>& before, const Ptr<api::Topology>& after);
  void update(const Ptr<api::WorkloadPriorityClass>& before, const Ptr<api::WorkloadPriorityClass>& after);
  void update(const Ptr<api::PriorityClass>& before, const Ptr<api::PriorityClass>& after);
  void update(const Ptr<api::RuntimeClass>& before, const Ptr<api::RuntimeClass>& after);
  void update(const Ptr<api::LimitRange>& before, const Ptr<api::LimitRange>& after);
  void update(const Ptr<api::Namespace>& before, const Ptr<api::Namespace>& after);
  // Confirms an assumed admission that the new version shows. Forgets one that the new version makes wrong: its write
  // names an older version, so it can no longer be stored.
  void update(const Ptr<api::Workload>& before, const Ptr<api::Workload>& after);

  // For the scheduler.

  // Whether `take_stirred` may have something, without counting changes to the nodes.
  bool is_stirred() const { return !stirred_.empty() || !eased_.empty(); }
  // Wakes the Workloads that freed quota or these changes can help, and returns the ClusterQueues that may have a new
  // head.
  std::set<api::Name> take_stirred(Changes node_changes);
  // The Workload that the ClusterQueue should try next, or null. The pointer lasts until the next update.
  const WorkloadEntry* head(const api::Name& queue);
  // Charges a head's admission before it is stored.
  void assume(const api::ObjectKey& workload, api::Admission admission);
  void park(const api::ObjectKey& workload, Blocker blocker);

  // For the writer of admissions.

  // Takes back an admission that the API server refused, and keeps the Workload out of the line until `retry`.
  void forget(const api::ObjectKey& workload, const api::Name& refusal);
  void retry(const api::ObjectKey& workload);

  QueueNews take_news() { return std::exchange(news_, {}); }

  const QueueRules& rules() const { return rules_; }
  const QueueCatalog& catalog() const { return catalog_; }
  const QuotaTree& quota() const { return quota_; }
  // Null for an unknown Workload or ClusterQueue.
  const WorkloadEntry* find(const api::ObjectKey& workload) const;
  const Activity* activity(const api::Name& cluster_queue) const;
  const QueueTally& cluster_tally(const api::Name& queue) const;
  const QueueTally& local_tally(const api::ObjectKey& queue) const;
  // Whether some admitted Workload's pods are not all ready.
  bool has_starters() const { return starters_ > 0; }

 private:
  // These two outlive their objects while Workloads refer to them.
  struct ClusterQueueEntry {
    std::optional<Activity> activity;
    WaitingLine line;
    QueueTally tally;
  };
  struct LocalQueueEntry {
    std::unordered_set<WorkloadEntry*> members;
    QueueTally tally;
  };

  void refile(WorkloadEntry& entry);
  void file(WorkloadEntry& entry, Filing filing);
  void count(WorkloadEntry& entry, int sign);
  void tell(WorkloadEntry& entry, const Wait& wait);
  void leave_local_queue(WorkloadEntry& entry);

  void rebuild_quota();
  void review_activities();
  void review_members(const api::ObjectKey& local_queue);
  void review_members_of_cluster_queue(const api::Name& queue);
  void forget_demands(const std::function<bool(const api::Workload&)>& affected);
  void wake(const api::Name& queue, const std::function<bool(const Blocker&)>& helped);
  void wake_all_in(const api::Name& queue);
  WaitingLine::QuotaTest quota_test(const api::Name& queue) const;

  QueueRules rules_;
  QueueCatalog catalog_;
  QuotaTree quota_;
  std::unordered_map<api::ObjectKey, WorkloadEntry> workloads_;
  std::unordered_map<api::Name, ClusterQueueEntry> cluster_queues_;
  std::unordered_map<api::ObjectKey, LocalQueueEntry> local_queues_;
  std::int64_t starters_ = 0;
  bool starters_awaited_ = false;
  std::set<api::Name> stirred_;
  // ClusterQueues in whose trees more quota may be available than when their Workloads were parked.
  std::unordered_set<api::Name> eased_;
  QueueNews news_;
};

using Context = Guarded<QueueState, ContextRank>;

}  // namespace berth::cache
