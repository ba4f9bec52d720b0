#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <boost/unordered/unordered_flat_set.hpp>

#include "cache/pending/pending_group.h"

namespace berth::cache {

// Gives a Workload its reason, and lists it as stale unless only amounts have changed.
void set_pending_reason(WorkloadInfo& info, const PendingReasonPtr& reason, StaleStatuses& stale);

// The pending Workloads of a ClusterQueue, in order.
class PendingQueue {
 public:
  using State = Waiter::State;

  // Equal for the Workloads of one group.
  static std::size_t group_key_of(const WorkloadInfo& info);

  // `add` and `remove` go by the Workload's present accounting.
  void add(WorkloadInfo& info, double expected_cost, std::shared_ptr<const double> past_usage);
  void remove(WorkloadInfo& info);
  // Gives each group the cost that `cost_of` returns for its first member, if it returns one.
  void reorder(const std::function<std::optional<double>(const WorkloadInfo&)>& cost_of);

  bool empty() const { return groups_.empty(); }
  // The first group of all. The queue must not be empty. `usage_changes` counts the changes to any past usage.
  PendingGroup& first(std::uint64_t usage_changes);
  // The first group that is not inadmissible, or null.
  PendingGroup* first_to_try() const;
  bool has_any_to_try() const;
  PendingGroup& group_of(const WorkloadInfo& info) { return groups_.at(group_key_of(info)); }
  const PendingGroup& group_of(const WorkloadInfo& info) const { return groups_.at(group_key_of(info)); }
  // Calls `visit` with each group, in no particular order.
  void for_each_group(const auto& visit) const {
    for (const auto& [key, group] : groups_) visit(group);
  }

  // Takes the group off any list.
  void move(PendingGroup& group, State state);
  // Activates every group, and ends the lists.
  void activate_all();
  // Activates the group with that key, if it is still there and its `retry_at` has come. Returns whether it did.
  bool activate_if_due(std::size_t group_key, Time now);
  // Null if there is none.
  WaitingList* find_list(std::size_t key);
  // Both are for an inadmissible group. The list that a group scouts for need not exist, and becomes inadmissible.
  void join(PendingGroup& group, WaitingList& list);
  const WaitingList& scout_for(PendingGroup& group, std::size_t key, RequeueHints hints);

  // Calls `judge(waiter, workload)` for each list, and for each group that waits by itself, and moves it to the state
  // that is returned, if one is. `workload` is the oldest that waits there. Returns whether any moved.
  template <typename Judge>
  bool requeue(const Judge& judge);
  // Supersets of what the groups wait for, so that a queue that no change can help is skipped.
  ClusterEvents awaited_events() const { return awaited_events_; }
  bool awaits_quota() const { return awaits_quota_; }

  // Gives the reason to the group's members. A large group's reason may change with every job that ends, so then only
  // its first few members get the new one at once.
  void mark_inadmissible(PendingGroup& group, Inadmissibility why, StaleStatuses& stale);
  // Brings up to date the members that `mark_inadmissible` left with an earlier reason, and activates the groups that a
  // scout did. Returns the number of the Workloads.
  std::size_t refresh_stale_reasons(StaleStatuses& stale);
  // Activates the group, and counts its members among those without a reason.
  void forget_reason(PendingGroup& group);
  // Calls `forget_reason` for each group whose reason names this owner of a hold. Returns whether there was any.
  bool forget_reasons_naming(const api::ObjectKey& owner);
  bool has_members_without_reason() const { return !without_reason_.empty(); }
  void set_missing_reasons(const PendingReasonPtr& reason, StaleStatuses& stale);

 private:
  // Every change to a group's state, list or position is made between these two.
  void unfile(PendingGroup& group);
  void file(PendingGroup& group);
  void leave_list(PendingGroup& group);
  // Activates its groups, and returns the number of their members.
  std::size_t dissolve(WaitingList& list);
  void note_awaited(const RequeueHints& hints);

  std::unordered_map<std::size_t, PendingGroup> groups_;
  GroupOrder all_;
  // Of the groups that are on no list: those that are not inadmissible, and those that are not active.
  GroupOrder to_try_;
  boost::unordered_flat_set<PendingGroup*> waiting_alone_;
  std::map<std::size_t, WaitingList> lists_;
  // The last answer of `first`, or null, and the count that it was for.
  PendingGroup* first_ = nullptr;
  std::uint64_t usage_changes_ = 0;
  std::unordered_set<WorkloadInfo*> without_reason_;
  ClusterEvents awaited_events_;
  bool awaits_quota_ = false;
};

template <typename Judge>
bool PendingQueue::requeue(const Judge& judge) {
  awaited_events_ = {};
  awaits_quota_ = false;
  const auto judge_one = [&](Waiter& waiter, const WorkloadInfo& oldest) {
    const std::optional<State> state = judge(waiter, oldest);
    note_awaited(waiter.hints);
    return state;
  };
  std::vector<std::pair<PendingGroup*, State>> moves;
  for (PendingGroup* group : waiting_alone_) {
    if (const std::optional<State> state = judge_one(*group, group->first())) moves.emplace_back(group, *state);
  }
  for (const auto& [group, state] : moves) move(*group, state);
  bool moved = !moves.empty();
  for (auto& [key, list] : lists_) {
    const std::optional<State> state = judge_one(list, list.oldest());
    if (!state || list.state == State::Active) continue;
    list.state = *state;
    moved = true;
  }
  return moved;
}

inline void PendingQueue::note_awaited(const RequeueHints& hints) {
  awaited_events_ |= hints.awaited_events();
  awaits_quota_ |= hints.awaits_quota();
}

}  // namespace berth::cache
