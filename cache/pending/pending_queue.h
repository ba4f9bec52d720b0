#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "cache/pending/inadmissibility.h"
#include "cache/quota/workload_info.h"

namespace berth::cache {

// A pending Workload's place in its ClusterQueue. Less is sooner.
struct QueuePosition {
  auto operator<=>(const QueuePosition&) const = default;

  bool is_set_aside = false;
  // The past usage of its LocalQueue. Zero without admission fair sharing.
  double past_usage = 0;
  std::int64_t negated_priority = 0;
  // Zero unless the queue is `short-first`, and once the Workload is overdue.
  double expected_cost = 0;
  QueueOrder order;
};

// Pending Workloads that fit or fail alike. Only the first is tried, and the result counts for all.
struct PendingGroup {
  enum class State : std::uint8_t {
    Active,
    // The quota or room that the group lacked has freed. It is checked again before a try, since a group ahead may have
    // taken it.
    Recheck,
    Inadmissible,
  };

  WorkloadInfo& first() const { return *members.begin()->second; }
  const QueueOrder& order() const { return members.begin()->first; }
  QueuePosition position_of(const QueueOrder& member) const {
    return {.is_set_aside = is_set_aside,
            .negated_priority = -std::int64_t{member.priority},
            .expected_cost = expected_cost,
            .order = member};
  }

  std::map<QueueOrder, WorkloadInfo*> members;
  State state = State::Active;
  bool is_set_aside = false;
  double expected_cost = 0;
  // `reason` and `hints` are from the latest attempt. The hints mean nothing while the group is active.
  PendingReasonPtr reason;
  RequeueHints hints;
  // Some members far back still have an earlier reason.
  bool has_stale_reasons = false;
};

// Gives a Workload its reason, and lists it as stale unless only amounts have changed.
void set_pending_reason(WorkloadInfo& info, const PendingReasonPtr& reason, StaleStatuses& stale);

// The pending Workloads of a ClusterQueue, or of one of its LocalQueues, in order.
class PendingQueue {
 public:
  using State = PendingGroup::State;

  // `add` and `remove` go by the Workload's present accounting.
  void add(WorkloadInfo& info, double expected_cost);
  void remove(WorkloadInfo& info);
  // Gives each group the cost that `cost_of` returns for its first member, if it returns one.
  void reorder(const std::function<std::optional<double>(const WorkloadInfo&)>& cost_of);

  bool empty() const { return groups_.empty(); }
  // The first group of all. The queue must not be empty.
  PendingGroup& first();
  // The first group that is not inadmissible, or null.
  PendingGroup* first_to_try() { return to_try_.empty() ? nullptr : to_try_.begin()->second; }
  PendingGroup& group_of(const WorkloadInfo& info) {
    return groups_.at(info.accounting.queued.value().equivalence_hash);
  }
  const PendingGroup& group_of(const WorkloadInfo& info) const {
    return groups_.at(info.accounting.queued.value().equivalence_hash);
  }
  // Calls `visit` with each group, in no particular order.
  void for_each_group(const auto& visit) const {
    for (const auto& [hash, group] : groups_) visit(group);
  }
  void move(PendingGroup& group, State state);

  // Moves each group that is not active to the state that `judge(group)` returns, if it returns one. Returns whether
  // any group moved.
  template <typename Judge>
  bool requeue(const Judge& judge);
  // Supersets of what the groups wait for, so that a queue that no change can help is skipped.
  ClusterEvents awaited_events() const { return awaited_events_; }
  bool awaits_quota() const { return awaits_quota_; }

  // Gives the reason to the group's members. A large group's reason may change with every job that ends, so then only
  // its first few members get the new one at once.
  void mark_inadmissible(PendingGroup& group, Inadmissibility why, StaleStatuses& stale);
  // Brings up to date the members that `mark_inadmissible` left with an earlier reason, and returns their number.
  std::size_t refresh_stale_reasons(StaleStatuses& stale);
  // Activates the group, and counts its members among those without a reason.
  void forget_reason(PendingGroup& group);
  // Calls `forget_reason` for each group whose reason names this owner of a hold. Returns whether there was any.
  bool forget_reasons_naming(const api::ObjectKey& owner);
  bool has_members_without_reason() const { return !without_reason_.empty(); }
  void set_missing_reasons(const PendingReasonPtr& reason, StaleStatuses& stale);

 private:
  // By the positions of their first members.
  using Groups = std::map<QueuePosition, PendingGroup*>;

  Groups& side_of(const PendingGroup& group) { return group.state == State::Inadmissible ? inadmissible_ : to_try_; }
  void unlist(const PendingGroup& group);
  void list(PendingGroup& group, State state);
  void note_awaited(const RequeueHints& hints);

  // By equivalence hash.
  std::unordered_map<std::size_t, PendingGroup> groups_;
  Groups to_try_;
  Groups inadmissible_;
  std::unordered_set<WorkloadInfo*> without_reason_;
  ClusterEvents awaited_events_;
  bool awaits_quota_ = false;
};

// Walks in queue order, which is nearly that of memory. Walking the hash table would miss the CPU cache at every step.
template <typename Judge>
bool PendingQueue::requeue(const Judge& judge) {
  bool moved = false;
  awaited_events_ = {};
  awaits_quota_ = false;
  for (Groups* side : {&to_try_, &inadmissible_}) {
    for (auto next = side->begin(); next != side->end();) {
      PendingGroup& group = *(next++)->second;
      if (group.state == State::Active) continue;
      if (const std::optional<State> state = judge(group)) {
        move(group, *state);
        moved = true;
      }
      if (group.state != State::Active) note_awaited(group.hints);
    }
  }
  return moved;
}

inline void PendingQueue::note_awaited(const RequeueHints& hints) {
  awaited_events_ |= hints.awaited_events();
  awaits_quota_ |= hints.awaits_quota();
}

}  // namespace berth::cache
