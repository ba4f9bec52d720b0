#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "api/kueue/run_times.h"
#include "api/kueue/workload.h"
#include "cache/hold_timer.h"
#include "cache/pending_reason.h"
#include "cache/preemption_rounds.h"
#include "cache/quota/preview.h"
#include "cache/quota/quota_tree.h"

namespace berth::cache {

// A Workload's position in its queue. Less is sooner: higher priority, then the earlier time, then the smaller UID.
struct QueueOrder {
  std::int32_t priority = 0;
  Time timestamp{};
  Name uid;

  std::strong_ordering operator<=>(const QueueOrder& other) const {
    if (priority != other.priority) return other.priority <=> priority;
    if (timestamp != other.timestamp) return timestamp <=> other.timestamp;
    return uid <=> other.uid;
  }
  bool operator==(const QueueOrder&) const = default;
};

// The highest priority of which the policy lets a preemptor evict any Workload.
inline std::int64_t highest_evicted(api::PreemptionPolicy::Victims policy, std::int64_t preemptor) {
  using enum api::PreemptionPolicy::Victims;
  using Limits = std::numeric_limits<std::int64_t>;
  if (policy == Never || policy == Any) return policy == Any ? Limits::max() : Limits::min();
  return policy == LowerOrNewerEqualPriority ? preemptor : preemptor - 1;
}

inline bool may_evict(api::PreemptionPolicy::Victims policy, const QueueOrder& preemptor, const QueueOrder& victim) {
  const bool goes_by_age =
      policy == api::PreemptionPolicy::Victims::LowerOrNewerEqualPriority && victim.priority == preemptor.priority;
  return goes_by_age ? victim.timestamp > preemptor.timestamp
                     : victim.priority <= highest_evicted(policy, preemptor.priority);
}

struct Demand {
  // The requests of one pod of each pod set.
  std::vector<api::Resources> per_pod;
  // Why the Workload's pods could never be created, or Berth cannot place them. Null if all is well.
  PendingReasonPtr problem;
};

// All that a Workload adds to the quota cache and the pending queues. Both change only by taking a Workload's old
// Accounting out and putting its new one in, so they cannot drift from what a restart would compute.
struct Accounting {
  enum class Phase : std::uint8_t { Uncounted, Pending, Reserving, Admitted };
  // Where the usage counts.
  enum class UsageState : std::uint8_t {
    // In the current quota and in the projected one.
    Active,
    // In the current quota only.
    Evicting,
    // In the projected quota only.
    Preempting,
  };
  // Which pending group the Workload is in.
  struct Queued {
    // Equal for Workloads that fit or fail alike.
    std::size_t equivalence_hash = 0;
    // Empty unless the ClusterQueue serves its LocalQueues by their past usage.
    api::ObjectKey local_queue;
    // When the Workload will have waited its queue's `max-wait`. Empty if there is none, and once it has.
    std::optional<Time> overdue_at;
    bool is_overdue = false;
    // An earlier run has put `overdue_at` off, so younger Workloads may be overdue first.
    bool is_overdue_late = false;
    // The Workload's dominant share of its queue's quota. Zero unless its expected cost decides its place.
    float share = 0;

    bool operator==(const Queued&) const = default;
  };

  bool holds_quota() const { return phase == Phase::Reserving || phase == Phase::Admitted; }
  bool operator==(const Accounting&) const = default;

  Phase phase = Phase::Uncounted;
  api::ObjectKey local_queue;
  // Empty for a pending Workload whose ClusterQueue does not exist.
  Name cluster_queue;
  QueueOrder order;
  Usage usage;
  UsageState usage_state = UsageState::Active;
  // The usage that an elastic job is giving up, beside `usage`. It counts in the current quota only.
  Usage surplus;
  // When the Workload's time limit will end it. Empty once it is being evicted.
  std::optional<Time> ends;
  // When the quota was reserved, as stored. `Time::max()` until it is.
  Time reserved = Time::max();
  // When its present run began, or is about to. Empty unless it is admitted.
  std::optional<Time> started;
  // The Workload is admitted or about to be, and not all its pods are ready.
  bool pods_not_ready = false;
  // The Workload holds quota, and will never end unless it is stopped.
  bool endless = false;
  // The next three are set only while the Workload holds quota, and is not being evicted.
  bool opportunistic = false;
  bool movable = false;
  std::vector<Name> hosts;
  // The Workload is being evicted to start on other nodes, so its usage stays in the projected quota.
  bool is_moving = false;
  // The UID of the Workload for which it was moved or evicted as opportunistic, until it is admitted again.
  Name made_way_for;
  // Set while the Workload is in its ClusterQueue's pending queue.
  std::optional<Queued> queued;
  // The reason that the Workload is kept out of the pending queue, or null.
  PendingReasonPtr obstacle;
};

// A decision to evict a Workload for another, for a pod or for a Reservation.
struct Preemption {
  // The reason of the `Preempted` condition.
  Name reason;
  // Exactly one of `preemptor`, `preempting_pod` and `reservation` is set.
  Ptr<api::Workload> preemptor;
  api::PodPtr preempting_pod;
  Name reservation;
  // The paths of the two ClusterQueues, such as `/company/research`.
  std::string preemptor_path;
  std::string victim_path;
};

// A Workload's part in preemption, as victim and as preemptor. See EvictionHistory.
struct EvictionRecord {
  // Whether the record may deny the Workload victims that an equivalent one could have.
  bool is_limiting() const { return inputs_at_eviction.has_value() || rounds.count >= PreemptionRounds::unconditional; }

  // The count of quota edits when the record was made. The next edit voids the record.
  std::uint64_t quota_edits = 0;
  // The UIDs of the Workload's preemptor, of that one's preemptor, and so on, through unqueued pods too.
  std::vector<Name> chain;
  // Empty if the preemptor was a pod.
  api::ObjectKey preemptor;
  std::optional<std::uint64_t> inputs_at_eviction;
  // How often in a row the Workload was preempted the moment that it was admitted.
  std::int32_t false_starts = 0;
  // Set by a second false start, or a second eviction with no input in between. No admission comes before it.
  Time backoff_until{};
  PreemptionRounds rounds;
  Time last_round{};
};

inline api::ObjectKey local_queue_of(const api::Workload& workload) { return {workload.meta.key.ns, workload.queue}; }

struct WorkloadInfo;

// How a slice of an elastic job stands to the unfinished slice that it was made to replace.
struct Growth {
  bool operator==(const Growth&) const = default;

  const WorkloadInfo* predecessor = nullptr;
  // By pod set: how many pods the predecessor has quota for.
  NameMap<std::int32_t> kept;
  // The predecessor is admitted, and is neither being stopped nor replaced by another.
  bool may_proceed = false;
};

// A Workload, and what is known of it besides its stored object.
struct WorkloadInfo {
  const api::ObjectKey& key() const { return workload->meta.key; }
  // The stored reservation, else the assumed one, else null.
  const api::Admission* admission() const {
    const api::Admission* stored = workload->status.reservation();
    return stored != nullptr || !assumed ? stored : &*assumed;
  }
  // For a Workload that has an admission.
  api::AdmissionTerms terms() const {
    const bool is_assumed = assumed && workload->status.reservation() == nullptr;
    return is_assumed ? assumed_terms : api::AdmissionTerms::stated_in(workload->status.conditions);
  }
  // The remarks that follow the pending reason. A promised start leaves no room for an expected one.
  std::vector<Cause> remarks_on_start() const {
    std::vector<Cause> remarks = start_estimate;
    if (expected_start && std::ranges::count(remarks, Cause::Kind::StartsBy, &Cause::kind) == 0)
      remarks.push_back({.kind = Cause::Kind::ExpectedStart, .detail = format_time(*expected_start)});
    return remarks;
  }
  // The version whose counts and reclaimable pods decide its quota and room.
  const api::Workload& as_charged() const { return resized ? *resized : *workload; }

  // A slice takes over from its predecessor by being admitted. Until then it is growing: it is charged and planned
  // only for the pods that it adds, which form a gang of their own.
  bool has_taken_over() const { return workload->status.is_admitted() || (assumed && assumed_start); }
  bool is_growing() const { return growth && !has_taken_over(); }
  bool is_replaced() const { return successor != nullptr && successor->has_taken_over(); }
  api::ObjectKey gang() const { return is_growing() ? key() : workload->gang(); }
  // How many of the pod set's pods a pending Workload needs quota and room for.
  std::int32_t asks_for(const api::PodSet& pod_set) const {
    return std::max(0, workload->needed(pod_set) - (growth ? growth->kept.get(pod_set.name) : 0));
  }

  Ptr<api::Workload> workload;
  // The Workload at the size that it has regrown or been shrunk to, until that is seen stored. Usually null.
  Ptr<api::Workload> resized;
  // For whom it has been shrunk, for as long.
  std::unique_ptr<Preemption> shrinkage;
  // Both are null unless it is one of several unfinished slices.
  std::unique_ptr<Growth> growth;
  const WorkloadInfo* successor = nullptr;
  // Computed when the Workload first waits, and again when its spec, LimitRanges or RuntimeClass change.
  std::optional<Demand> demand;
  // Null until the daemon has an answer, or has waited long enough for one.
  PreviewPtr preview;
  // An admission that is decided and charged, but not yet seen stored.
  std::optional<api::Admission> assumed;
  // When the assumed admission's time limit began to run. Empty if admission checks must pass first.
  std::optional<Time> assumed_start;
  api::AdmissionTerms assumed_terms;
  // The admission that the Workload will get once its victims have stopped. Null unless it is waiting for victims.
  std::unique_ptr<api::Admission> nomination;
  // The decision to evict the Workload, until that is stored.
  std::unique_ptr<Preemption> preemption;
  // Null if the Workload has had no part in a preemption.
  std::unique_ptr<EvictionRecord> evictions;
  // Why the API server refused to store the admission. The Workload then stays out of its queue for a while.
  Name refusal;
  // The job has stopped or ended, so nothing is charged, although the API server refuses the status that says so.
  bool vacated = false;
  // Whether the latest reason to wait in a queue was a lack of room. True until this process has found a reason.
  bool lacked_room = true;
  // Null until the Workload has been tried, or an equivalent one has.
  PendingReasonPtr pending_reason;
  // Remarks on the Workload's hold, and on its promised start.
  std::vector<Cause> start_estimate;
  std::optional<Time> expected_start;
  api::Likeness likeness;
  // When the Workload first could have had quota but found no room, since it last ran.
  std::optional<Time> lacks_room_since;
  // Shared by all the Workload's holds, so that one cannot take over when another lapses.
  HoldTimer hold_timer;
  Accounting accounting;
};

// The objects whose stored status may no longer be true.
struct StaleStatuses {
  bool empty() const {
    return workloads.empty() && cluster_queues.empty() && local_queues.empty() && reservations.empty() &&
           run_times.empty();
  }

  std::vector<api::ObjectKey> workloads;
  std::unordered_set<Name> cluster_queues;
  std::unordered_set<api::ObjectKey> local_queues;
  std::vector<Name> reservations;
  // The LocalQueues that have learnt a run time.
  std::vector<api::ObjectKey> run_times;
};

}  // namespace berth::cache
