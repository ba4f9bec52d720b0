#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "cache/locks.h"
#include "cache/pending/pending_queues.h"
#include "cache/quota/accounting.h"
#include "cache/quota/admission_fair_sharing.h"
#include "cache/quota/catalog.h"
#include "cache/quota/eviction_history.h"
#include "cache/quota/quota_cache.h"
#include "cache/quota/run_time_history.h"

namespace berth::cache {

// Every Workload and the objects that govern them. Each change to those becomes a new Accounting, which keeps the parts
// consistent with each other. Has no lock of its own: see Context.
class QueueState {
 public:
  explicit QueueState(QueueRules rules = {});
  QueueState(const QueueState&) = delete;
  QueueState& operator=(const QueueState&) = delete;

  const QueueRules& rules() const { return rules_; }
  const QueueCatalog& catalog() const { return catalog_; }
  const QuotaCache& quota() const { return quota_; }
  QuotaCache& quota() { return quota_; }
  const PendingQueues& pending() const { return pending_; }
  PendingQueues& pending() { return pending_; }
  const AdmissionFairSharing& fair_sharing() const { return fair_sharing_; }
  AdmissionFairSharing& fair_sharing() { return fair_sharing_; }
  const EvictionHistory& history() const { return history_; }
  EvictionHistory& history() { return history_; }
  const RunTimeHistory& run_times() const { return run_times_; }
  // Null for an unknown Workload. The pointer lasts until the Workload is deleted.
  const WorkloadInfo* find(const api::ObjectKey& workload) const;
  const WorkloadInfo* find_by_uid(const Name& uid) const;
  // The Workload that has a gang, and so the pods that name it. For an elastic job, that is its present slice.
  const WorkloadInfo* owner_of(const api::ObjectKey& gang) const;
  const WorkloadInfo* owner_of(const api::Pod& pod) const {
    return pod.workload.empty() ? nullptr : owner_of(api::ObjectKey{pod.meta.key.ns, pod.workload});
  }
  // An elastic job's unfinished slices.
  std::span<WorkloadInfo* const> slices_of(const api::ObjectKey& gang) const;
  bool has_slices() const { return !slices_.empty(); }
  // Null for an unknown ClusterQueue.
  const ActiveCondition* active_condition(const Name& cluster_queue) const;

  // Only the daemon can ask for previews. Once it has said so, a Workload is not judged without one.
  void expect_previews() { expects_previews_ = true; }
  bool awaits_preview(const WorkloadInfo& info) const {
    return expects_previews_ && !info.preview && is_previewable(*info.workload);
  }

  // Whether the scheduler has something to look at, apart from changes to the nodes and the time.
  bool needs_cycle() const { return !dirty_.empty() || quota_.has_freed(); }
  // Grows with every change that bears on what Reservations may keep, and for whom.
  std::uint64_t reservation_edits() const { return reservation_edits_; }
  StaleStatuses take_stale_statuses() { return std::exchange(stale_, {}); }
  // Whether a flavor has begun or ceased to be autoscaled since the last call. Its gangs must then be told.
  bool take_autoscaling_change() { return std::exchange(autoscaling_has_changed_, false); }

  // Asks the next cycle to let a running Workload have `pods` pods again, some of which it has given back.
  void ask_to_regrow(const api::ObjectKey& workload, std::int32_t pods) { regrowths_[workload] = pods; }
  bool has_regrowths() const { return !regrowths_.empty(); }
  std::map<api::ObjectKey, std::int32_t> take_regrowths() { return std::exchange(regrowths_, {}); }

  // Changes that the informers report, in any order. A null `before` means added, and a null `after` deleted.

  // For Namespaces, ResourceClaimTemplates and the QueueKinds.
  template <typename Object>
  void update(const Ptr<Object>& before, const Ptr<Object>& after) {
    catalog_.update(before, after);
    if constexpr (requires { follow(before.get(), after.get()); }) follow(before.get(), after.get());
  }
  void update(const Ptr<api::DeviceClass>& before, const Ptr<api::DeviceClass>& after);
  void update(const Ptr<api::ResourceSlice>& before, const Ptr<api::ResourceSlice>& after);
  // Confirms an assumed admission that the new version shows. Forgets an assumed admission that the new version makes
  // wrong, since its write names an older version and can no longer be stored.
  void update(const Ptr<api::Workload>& before, const Ptr<api::Workload>& after);

  // The scheduler's decisions. The Workload must exist.

  // Charges an admission before it is stored. `start` is when its time limit begins to run, if that is known.
  void assume(const api::ObjectKey& workload, api::Admission admission, std::optional<Time> start = {},
              api::AdmissionTerms terms = {});
  // Charges for this version of a Workload that holds quota, before its reclaimable pods are stored.
  void assume_regrown(Ptr<api::Workload> regrown);
  void mark_inadmissible(const api::ObjectKey& workload, Inadmissibility why);
  // Charges the projected quota for a preemptor, which stays queued. Replaces any earlier nomination.
  void nominate(const api::ObjectKey& workload, api::Admission admission);
  void drop_nomination(const api::ObjectKey& workload);
  // A victim that holds quota counts as evicting from now on; one that is only nominated loses its nomination.
  // `chain` has the Workloads that led to this, which the victim must not evict in turn.
  void preempt(const api::ObjectKey& victim, Preemption preemption, std::span<const Name> chain, Time now);
  // Like `preempt`, for an elastic job that keeps so many pods. The others' quota is free once that is stored.
  void shrink(const api::ObjectKey& victim, std::int32_t pods, Preemption preemption, std::span<const Name> chain,
              Time now);
  // For when the API server refuses to store the smaller size.
  void evict_instead_of_shrinking(const api::ObjectKey& victim);
  void note_preemption_round(const api::ObjectKey& workload, Time now) {
    history_.note_round(workloads_.at(workload), now);
  }
  void note_lacks_room(const api::ObjectKey& workload, Time since) { workloads_.at(workload).lacks_room_since = since; }
  HoldTimer& hold_timer(const api::ObjectKey& workload) { return workloads_.at(workload).hold_timer; }

  // The next six methods ignore a Workload that is gone.

  void set_preview(const api::ObjectKey& workload, PreviewPtr preview);
  void set_start_estimate(const api::ObjectKey& workload, std::vector<Cause> estimate);
  void set_expected_start(const api::ObjectKey& workload, std::optional<Time> start);
  // Takes back an admission that the API server refused. A `refusal` keeps the Workload out of its queue until `retry`.
  void forget(const api::ObjectKey& workload, const Name& refusal);
  void retry(const api::ObjectKey& workload);
  // Frees the quota of a stored reservation that nothing runs on, or charges it again. Ends with that reservation.
  void set_vacated(const api::ObjectKey& workload, bool vacated);

  // Planning in time.

  // Makes the Workloads overdue that have waited their queue's `max-wait` by now.
  void advance_to(Time now);
  std::optional<Time> next_overdue() const;
  // Whether an older Workload of its ClusterQueue will become overdue by that time, and so go ahead of this overdue
  // one.
  bool will_be_overtaken(const WorkloadInfo& overdue, Time by) const;
  // For a run whose end no version of its Workload will show. `update` learns from the others.
  void learn(const api::ObjectKey& workload, const EndedRun& run) { learn(workloads_.at(workload), run, true); }
  // A pending Workload's share of its queue's quota times its expected seconds. Zero unless that decides its place.
  double expected_cost(const WorkloadInfo& info) const;

  // The status that the scheduler has decided for a Reservation. Null until it has.
  const api::Reservation::Status* reservation_status(const Name& reservation) const;
  void set_reservation_status(const Name& reservation, api::Reservation::Status status);
  // For when a Reservation's nodes or terms have changed: every Workload is tried again, and every forecast made again.
  void retry_all();

 private:
  // context.cpp: the accounting of Workloads.
  void change(const api::ObjectKey& workload, const std::function<void(WorkloadInfo&)>& edit);
  void reaccount(WorkloadInfo& info);
  void reaccount_alone(WorkloadInfo& info);
  Accounting accounting_of(WorkloadInfo& info);
  void account(WorkloadInfo& info, Accounting accounting);
  void count(WorkloadInfo& info, int sign);
  void leave_local_queue(WorkloadInfo& info);
  void follow_guest(const Accounting& before, const Accounting& after);

  // context_slices.cpp: elastic jobs.
  void file_slice(WorkloadInfo& info, const api::Workload* after);
  void reaccount_slices(const api::ObjectKey& gang);

  // context_time.cpp: planning in time.
  void learn(const WorkloadInfo& info, const EndedRun& run, bool is_news);
  void follow(const api::Reservation* before, const api::Reservation* after);

  // context_catalog.cpp: which Workloads a change to another object affects.
  void follow(const api::ResourceFlavor* before, const api::ResourceFlavor* after);
  void follow(const api::ClusterQueue* before, const api::ClusterQueue* after);
  void follow(const api::LocalQueue* before, const api::LocalQueue* after);
  void follow(const api::Cohort* before, const api::Cohort* after);
  void follow(const api::AdmissionCheck* before, const api::AdmissionCheck* after);
  void follow(const api::ProvisioningRequestConfig* before, const api::ProvisioningRequestConfig* after);
  void follow(const api::Topology* before, const api::Topology* after);
  void follow(const api::RuntimeClass* before, const api::RuntimeClass* after);
  void follow(const api::LimitRange* before, const api::LimitRange* after);
  void follow(const api::ResourceClaimTemplate* before, const api::ResourceClaimTemplate* after);
  void follow(const api::Namespace* before, const api::Namespace* after);
  void follow(const api::ClusterAutoscalerStatus* before, const api::ClusterAutoscalerStatus* after);
  void follow(const api::NodePool* before, const api::NodePool* after);
  void update_autoscaled_flavors();
  void retry_queues_with(const Name& flavor);
  void note_quota_edit();
  void update_active_conditions();
  void reaccount_local_queue(const api::ObjectKey& local_queue);
  void reaccount_cluster_queue(const Name& queue);
  void retry_cluster_queue(const Name& queue);
  void forget_demands(const std::function<bool(const api::Workload&)>& is_affected);

  QueueRules rules_;
  QueueCatalog catalog_;
  std::unordered_map<api::ObjectKey, WorkloadInfo> workloads_;
  std::unordered_map<Name, WorkloadInfo*> by_uid_;
  // By the LocalQueue that they name, whether or not it exists.
  std::unordered_map<api::ObjectKey, std::unordered_set<WorkloadInfo*>> by_local_queue_;
  // By the ClusterQueue that they name, whether or not it exists.
  std::unordered_map<Name, std::set<api::ObjectKey>> local_queues_of_;
  // By their gang.
  std::unordered_map<api::ObjectKey, std::vector<WorkloadInfo*>> slices_;
  std::unordered_map<Name, ActiveCondition> active_conditions_;
  // The ClusterQueues whose head may have changed.
  std::set<Name> dirty_;
  StaleStatuses stale_;
  std::map<api::ObjectKey, std::int32_t> regrowths_;
  // The time of the last `advance_to`, and the Workloads that were not overdue yet.
  Time now_{};
  std::set<std::pair<Time, api::ObjectKey>> to_be_overdue_;
  std::unordered_set<const WorkloadInfo*> overdue_late_;
  std::unordered_map<Name, api::Reservation::Status> reservation_statuses_;
  std::uint64_t reservation_edits_ = 0;
  bool expects_previews_ = false;
  bool autoscaling_has_changed_ = false;

  QuotaCache quota_;
  AdmissionFairSharing fair_sharing_{rules_.past_usage, catalog_, quota_, dirty_, stale_};
  PendingQueues pending_{fair_sharing_, dirty_, stale_};
  EvictionHistory history_;
  RunTimeHistory run_times_;
};

using Context = Guarded<QueueState, ContextRank>;

}  // namespace berth::cache
