#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/kueue/workload.h"
#include "cache/hold_timer.h"
#include "cache/preemption_rounds.h"
#include "cache/quota/quota_tree.h"

namespace berth::cache {

// Why a Workload has no quota: the reason and message of its `QuotaReserved` condition.
struct PendingReason {
  // With one more sentence, if that is not empty.
  PendingReason and_that(std::string_view sentence) const {
    if (sentence.empty()) return *this;
    return {reason, message.string().append(message.str().ends_with('.') ? " " : ". ").append(sentence)};
  }

  Name reason;
  Name message;

  bool operator==(const PendingReason&) const = default;
};

// A Workload's place in line. Less is sooner: higher priority, then earlier, then the smaller UID.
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

// Whether the policy lets a Workload of the first rank evict one of the second.
inline bool may_evict(api::PreemptionPolicy::Victims policy, const QueueOrder& preemptor, const QueueOrder& victim) {
  using enum api::PreemptionPolicy::Victims;
  if (policy == Never || policy == Any) return policy == Any;
  if (victim.priority != preemptor.priority) return victim.priority < preemptor.priority;
  return policy == LowerOrNewerEqualPriority && victim.timestamp > preemptor.timestamp;
}

// What a Workload asks of a quota.
struct Demand {
  // For one pod of each pod set.
  std::vector<api::Resources> per_pod;
  // Why its pods could never be created, or Berth cannot place them. Empty if all is well.
  Name problem;
};

// All that a Workload adds to the accounts and lines. Taking out the old and adding the new is the only way in which
// they change, so they cannot drift.
struct Accounting {
  enum class Phase : std::uint8_t { Uncounted, Pending, Reserving, Admitted };

  // Where its usage counts: in what is used now, in what will be once evictions are over, or in both.
  enum class UsageState : std::uint8_t { Active, Evicting, Preempting };

  struct Queued {
    // Equal for Workloads that fit or fail alike.
    std::size_t equivalence_hash = 0;
    // Its LocalQueue, where those are served by their past usage. Otherwise empty.
    api::ObjectKey local_queue;

    bool operator==(const Queued&) const = default;
  };

  Phase phase = Phase::Uncounted;
  api::ObjectKey local_queue;
  // Empty while it is pending and its LocalQueue leads nowhere.
  Name cluster_queue;
  QueueOrder order;
  Usage usage;
  UsageState usage_state = UsageState::Active;
  // When its time limit will end it. Set only while it is staying.
  std::optional<Time> ends;
  // Admitted or about to be, and not all its pods are ready.
  bool pods_not_ready = false;
  // The Workload holds quota, and will for as long as nobody stops it.
  bool endless = false;
  // Set while it stands in its ClusterQueue's line.
  std::optional<Queued> queued;
  // What keeps it out of the line.
  std::optional<PendingReason> obstacle;

  bool holds_quota() const { return phase == Phase::Reserving || phase == Phase::Admitted; }
  bool operator==(const Accounting&) const = default;
};

// A made-up pod that keeps a place on a node.
struct Nominee {
  api::PodPtr pod;
  Name node;
};

// What is kept for a preemptor while its victims stop. It is not stored: after a restart it is claimed again.
struct Nomination {
  api::Admission admission;
  std::vector<Nominee> nominees;
  std::int32_t victims = 0;
  // Unqueued pods.
  std::int32_t pod_victims = 0;
  // The pods that did not stop in time, and that its user has been told of.
  std::vector<api::ObjectKey> given_up;
};

// A decision to evict a Workload for another, or for a pod.
struct Preemption {
  // Of the `Preempted` condition.
  Name reason;
  // One of the two is null.
  Ptr<api::Workload> preemptor;
  api::PodPtr preempting_pod;
  // Of the two ClusterQueues, such as `/company/research`.
  std::string preemptor_path;
  std::string victim_path;
};

// A Workload's part in preemption, as victim and as preemptor. See EvictionHistory.
struct EvictionRecord {
  // Whether it may lack victims that others of its shape have.
  bool is_limiting() const { return inputs_at_eviction.has_value() || rounds.count >= PreemptionRounds::unconditional; }

  // The record is void after the next.
  std::uint64_t quota_edits = 0;
  // The UIDs of its preemptor, of that one's preemptor, and so on, through unqueued pods too.
  std::vector<Name> chain;
  // Empty for a pod.
  api::ObjectKey preemptor;
  std::optional<std::uint64_t> inputs_at_eviction;
  // How often in a row it was preempted the moment that it was admitted.
  std::int32_t false_starts = 0;
  // Set by a second false start, or a second eviction with no input in between.
  Time backoff_until{};
  PreemptionRounds rounds;
  Time last_round{};
};

inline api::ObjectKey local_queue_of(const api::Workload& workload) { return {workload.meta.key.ns, workload.queue}; }

struct WorkloadInfo {
  // The stored reservation, else the assumed one, else null.
  const api::Admission* admission() const {
    const api::Admission* stored = workload->status.reservation();
    return stored != nullptr || !assumed ? stored : &*assumed;
  }

  Ptr<api::Workload> workload;
  // Worked out when it first waits, and again when what it rests on changes.
  std::optional<Demand> demand;
  // Decided and charged, but not yet seen stored.
  std::optional<api::Admission> assumed;
  // When that was, unless it must pass checks before its time starts to run.
  std::optional<Time> assumed_start;
  // These three are null for most. A preemption lasts until its eviction is stored.
  std::unique_ptr<Nomination> nomination;
  std::unique_ptr<Preemption> preemption;
  std::unique_ptr<EvictionRecord> evictions;
  // Why the API server refused to store its admission. It keeps the Workload out of the line for a while.
  Name refusal;
  // The job has stopped or ended, and so nothing is charged, though the stored status could not be made to say so.
  bool vacated = false;
  // The latest known cause of its waiting.
  std::optional<PendingReason> pending_reason;
  // Follows that cause: what is kept for it, and when it will start.
  Name start_estimate;
  // When it first had quota but no room, since it last ran.
  std::optional<Time> lacks_room_since;
  // For whatever is kept for it while it waits: a booking, a claim, or its cohort's quota.
  HoldTimer hold_timer;
  Accounting accounting;
};

}  // namespace berth::cache
