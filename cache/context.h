#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cache/locks.h"
#include "cache/nodes/cluster_events.h"
#include "cache/pending/pending_by_local_queue.h"
#include "cache/quota/accounting.h"
#include "cache/quota/catalog.h"
#include "cache/quota/eviction_history.h"
#include "cache/quota/quota_tree.h"
#include "cache/quota/usage_ledger.h"
#include "cache/quota/workload_info.h"

namespace berth::cache {

// The Workloads of one queue, counted. Assumed admissions count as reserving.
struct QueueCounts {
  // Without entries of zero.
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

// The objects whose stored status may no longer be true, and what their users are to be told.
struct StaleStatuses {
  struct Warning {
    api::ObjectKey workload;
    Name reason;
    std::string message;
  };

  bool empty() const { return workloads.empty() && cluster_queues.empty() && local_queues.empty() && warnings.empty(); }

  std::vector<api::ObjectKey> workloads;
  std::unordered_set<Name> cluster_queues;
  std::unordered_set<api::ObjectKey> local_queues;
  std::vector<Warning> warnings;
};

// Queues, quota, and every Workload's progress. It never locks.
class QueueState {
 public:
  // Those that hold quota in one ClusterQueue or have a claim to some, the most important first.
  using WorkloadsInOrder = std::map<QueueOrder, WorkloadInfo*>;
  // The holders that have a time limit, the first to reach it first.
  using Endings = std::map<std::pair<Time, QueueOrder>, const WorkloadInfo*>;

  explicit QueueState(QueueRules rules = {});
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

  // Whether it has anything to do, without counting changes to the nodes or the time.
  bool is_stirred() const { return !stirred_.empty() || !eased_.empty() || !abandoned_.empty(); }
  // Wakes the Workloads that freed quota, these changes or the time can help, and returns the ClusterQueues that may
  // have a new head.
  std::set<Name> take_stirred(const NodeEvents& news, const PendingQueue::HopeTest& has_hope, Time now);
  // When the time alone will next wake one.
  std::optional<Time> next_alarm() const;
  // The Workload that the ClusterQueue should try next, or null. The pointer lasts until the next update.
  // A claimant, or any Workload under backfill, may be tried though it stands behind a blocked one.
  const WorkloadInfo* head(const Name& queue, const PendingQueue::HopeTest& has_hope);
  // The first in line, even if it is parked.
  const WorkloadInfo* first_in(const Name& queue);
  // Charges a head's admission before it is stored. `start` is when its time limit begins to run, if that is known.
  void assume(const api::ObjectKey& workload, api::Admission admission, std::optional<Time> start = {});
  void park(const api::ObjectKey& workload, Inadmissibility inadmissible);
  // Has those that wait for quota in this ClusterQueue's tree look again.
  void note_quota_freed(const Name& queue);
  void wake_all_in(const Name& queue);
  // Grows with every call of `ease`.
  std::uint64_t quota_freed_generation() const { return easings_; }
  // Grows with every change that bears on forecasts, other than a Workload's start or end.
  std::uint64_t forecast_generation() const { return upheavals_; }
  // Wakes those that wait for what is booked for another, and may have it now that the bookings on these nodes have
  // ended or moved: in this ClusterQueue or, for an empty name, in all.
  void wake_deferring(const Name& queue, std::span<const NodeId> nodes, const PendingQueue::ProspectTest& prospect_of);
  // Wakes those that were told that something is kept for this Workload, once that is no longer so.
  void retell(const api::ObjectKey& owner);
  HoldTimer& hold_timer(const api::ObjectKey& workload) { return workloads_.at(workload).hold_timer; }
  // Some that stand far back in line have yet to be told of a new cause. The second returns how many it told.
  bool has_stragglers() const { return !with_stragglers_.empty(); }
  std::size_t tell_stragglers();
  void note_roomless(const api::ObjectKey& workload, Time since) { workloads_.at(workload).lacks_room_since = since; }
  // Ignores a Workload that stands in no line.
  void tell_prospects(const api::ObjectKey& workload, const Name& prospects);
  void warn(StaleStatuses::Warning warning) { events_.warnings.push_back(std::move(warning)); }

  // Ends a claim. A holder counts as leaving from now on, and has its eviction written.
  // `chain` are the Workloads that led to it, which the victim is to spare.
  void preempt(const api::ObjectKey& victim, Preemption preemption, std::span<const Name> chain, Time now);
  // For a head that has chosen victims, and is about to claim what they free.
  void note_round(const api::ObjectKey& workload, Time now) { history_.note_round(workloads_.at(workload), now); }
  // For one of the SchedulerCache's.
  void note_input() { history_.note_input(); }
  // Keeps quota for a head, in place of any that was kept. It stays in line.
  void nominate(const api::ObjectKey& workload, Nomination claim);
  void drop_nomination(const api::ObjectKey& workload);
  // The nominees of the claims that have ended.
  std::vector<Nominee> take_abandoned() { return std::exchange(abandoned_, {}); }
  // For trials, which must leave it as they found it.
  QuotaTree& projected_quota() { return outlook_; }

  // Admission fair sharing.

  // Brings the LocalQueue's past usage up to date if that is due, and returns when it next will be.
  // Empty if there is no such queue, or no past usage is kept.
  std::optional<Time> sample_usage(const api::ObjectKey& local_queue, Time now);
  // Forgets all past usage and penalties, and goes on from what the LocalQueues have stored.
  void reload_usage(Time now);
  // Less goes first.
  double past_usage(const api::ObjectKey& local_queue) const;
  std::optional<api::Consumption> consumption(const api::ObjectKey& local_queue) const;

  // For the writer of admissions.

  // Takes back an admission that the API server refused, and keeps the Workload out of the line until `retry`.
  void forget(const api::ObjectKey& workload, const Name& refusal);
  void retry(const api::ObjectKey& workload);
  // Frees the quota of a stored reservation that nothing runs on, or charges it again. Ends with that reservation.
  void set_vacated(const api::ObjectKey& workload, bool vacated);

  StaleStatuses take_stale_statuses() { return std::exchange(events_, {}); }

  const QueueRules& rules() const { return rules_; }
  const QueueCatalog& catalog() const { return catalog_; }
  // What is in use now, and what will be once the evicted have stopped and the preemptors have started.
  const QuotaTree& quota() const { return quota_; }
  const QuotaTree& projected_quota() const { return outlook_; }
  // What a newcomer can have: it is free in both.
  api::Total available(const Name& queue, const api::FlavorResource& key) const;
  const WorkloadsInOrder& reserving(const Name& cluster_queue) const;
  const Endings& endings() const { return endings_; }
  std::vector<const WorkloadInfo*> preemptors(const Name& cluster_queue) const;
  const EvictionHistory& history() const { return history_; }
  bool has_endless_usage() const { return endless_tenants_ > 0; }
  // Null for an unknown Workload or ClusterQueue.
  const WorkloadInfo* find(const api::ObjectKey& workload) const;
  const ActiveCondition* active_condition(const Name& cluster_queue) const;
  const QueueCounts& cluster_queue_counts(const Name& queue) const;
  const QueueCounts& local_queue_counts(const api::ObjectKey& queue) const;
  // Whether some admitted Workload's pods are not all ready.
  bool has_pods_not_ready() const { return starters_ > 0; }

 private:
  // These two outlive their objects while Workloads refer to them.
  struct ClusterQueueEntry {
    std::optional<ActiveCondition> active_condition;
    PendingByLocalQueue lanes;
    WorkloadsInOrder holders;
    std::vector<const WorkloadInfo*> claimants;
    QueueCounts counts;
  };
  struct LocalQueueEntry {
    std::unordered_set<WorkloadInfo*> members;
    QueueCounts counts;
  };

  // context.cpp: Workloads.
  void reaccount(WorkloadInfo& entry);
  Accounting accounting_of(WorkloadInfo& entry);
  void account(WorkloadInfo& entry, Accounting accounting);
  void count(WorkloadInfo& entry, int sign);
  void leave_local_queue(WorkloadInfo& entry);
  void end_claim(WorkloadInfo& entry);

  // context_catalog.cpp: the objects around them.
  void rebuild_quota();
  void review_activities();
  void review_line(const Name& queue);
  void review_members(const api::ObjectKey& local_queue);
  void review_members_of_cluster_queue(const Name& queue);
  void forget_demands(const std::function<bool(const api::Workload&)>& affected);

  // context_line.cpp: parking and waking.
  void tell(WorkloadInfo& entry, const PendingReason& wait);
  void wake(const Name& queue, const std::function<bool(const Inadmissibility&)>& helped);

  void wake_for_quota(const PendingQueue::HopeTest& has_hope);
  void wake_for_nodes(const NodeEvents& news, const PendingQueue::HopeTest& has_hope);
  // By tree, worked out when first needed.
  using LastBorrowers = std::unordered_map<const QuotaNode*, std::vector<QueueOrder>>;
  std::vector<QueueOrder> last_borrowers(const QuotaNode& node) const;
  PendingQueue::VictimTest victim_test(const Name& queue, LastBorrowers& known) const;

  // context_usage.cpp: the ledger.
  void charge_penalty(const WorkloadInfo& entry);
  void follow_penalty(const WorkloadInfo& entry);
  void drop_penalty(const api::Workload& workload);
  void usage_changed(const api::ObjectKey& local_queue);
  UsageLedger::Amounts running_in(const api::ObjectKey& local_queue) const;

  QueueRules rules_;
  QueueCatalog catalog_;
  QuotaTree quota_;
  QuotaTree outlook_;
  // Empty while admission fair sharing is off.
  std::optional<UsageLedger> ledger_;
  std::unordered_map<api::ObjectKey, WorkloadInfo> workloads_;
  std::unordered_map<Name, ClusterQueueEntry> cluster_queues_;
  std::unordered_map<api::ObjectKey, LocalQueueEntry> local_queues_;
  EvictionHistory history_;
  std::uint64_t easings_ = 0;
  std::uint64_t upheavals_ = 0;
  Endings endings_;
  std::int64_t endless_tenants_ = 0;
  std::int64_t starters_ = 0;
  bool starters_awaited_ = false;
  std::set<Name> stirred_;
  std::set<Name> with_stragglers_;
  // At least the owners that some blocker names.
  std::unordered_set<api::ObjectKey> named_owners_;
  // At least those that some Workload waits for.
  ClusterEvents awaited_;
  // ClusterQueues in whose trees more quota may be available than when their Workloads were parked.
  std::unordered_set<Name> eased_;
  std::set<std::pair<Time, Name>> alarms_;
  std::vector<Nominee> abandoned_;
  StaleStatuses events_;
};

using Context = Guarded<QueueState, ContextRank>;

}  // namespace berth::cache
