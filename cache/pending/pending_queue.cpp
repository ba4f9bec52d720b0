#include "cache/pending/pending_queue.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace berth::cache {
namespace {

constexpr std::size_t reasons_at_once = 32;

// The set's own order follows addresses, and would differ from run to run.
std::vector<WorkloadInfo*> in_queue_order(const std::unordered_set<WorkloadInfo*>& infos, auto is_wanted) {
  std::vector<WorkloadInfo*> wanted;
  std::ranges::copy_if(infos, std::back_inserter(wanted), is_wanted);
  std::ranges::sort(wanted, {}, [](const WorkloadInfo* info) -> const QueueOrder& { return info->accounting.order; });
  return wanted;
}

}  // namespace

// Drops repeats before a list grows, which bounds a hint that is never checked, as behind a blocked head.
void RequeueHints::note_changed(std::span<const NodeId> nodes) {
  for (CapacityHint& hint : capacity) {
    auto& changed = hint.changed;
    if (changed.size() > hint.counted && changed.size() + nodes.size() > changed.capacity()) {
      const auto uncounted = changed.begin() + static_cast<std::ptrdiff_t>(hint.counted);
      std::sort(uncounted, changed.end());
      changed.erase(std::unique(uncounted, changed.end()), changed.end());
      changed.reserve(2 * changed.size());
    }
    changed.insert(changed.end(), nodes.begin(), nodes.end());
  }
}

void set_pending_reason(WorkloadInfo& info, const PendingReasonPtr& reason, StaleStatuses& stale) {
  const PendingReasonPtr before = std::exchange(info.pending_reason, reason);
  if (before && (before == reason || before->is_same_as(*reason))) return;
  if (info.accounting.queued) info.lacked_room = reason->cause.has(Cause::Kind::NoRoom);
  stale.workloads.push_back(info.key());
}

void PendingQueue::unlist(const PendingGroup& group) {
  if (!group.members.empty()) side_of(group).erase(group.position_of(group.order()));
}

void PendingQueue::list(PendingGroup& group, State state) {
  group.state = state;
  group.is_set_aside = state == State::Inadmissible && group.hints.sets_aside;
  side_of(group).emplace(group.position_of(group.order()), &group);
}

void PendingQueue::move(PendingGroup& group, State state) {
  unlist(group);
  list(group, state);
}

// A new member activates its group, so that the amounts in its reason are the present ones.
void PendingQueue::add(WorkloadInfo& info, double expected_cost) {
  PendingGroup& group = groups_[info.accounting.queued.value().equivalence_hash];
  unlist(group);
  group.members.emplace(info.accounting.order, &info);
  group.expected_cost = expected_cost;
  list(group, State::Active);
  without_reason_.insert(&info);
}

void PendingQueue::remove(WorkloadInfo& info) {
  PendingGroup& group = group_of(info);
  // Room is held only for a Workload that has been tried itself, so the group's next member needs a try.
  const bool may_get_a_hold = group.hints.lacks_room || info.accounting.queued.value().is_overdue;
  const bool next_needs_a_try = group.state != State::Active && may_get_a_hold && &group.first() == &info;
  unlist(group);
  group.members.erase(info.accounting.order);
  without_reason_.erase(&info);
  if (group.members.empty()) {
    groups_.erase(info.accounting.queued.value().equivalence_hash);
    return;
  }
  list(group, next_needs_a_try ? State::Active : group.state);
}

void PendingQueue::reorder(const std::function<std::optional<double>(const WorkloadInfo&)>& cost_of) {
  for (auto& [hash, group] : groups_) {
    const double cost = cost_of(group.first()).value_or(group.expected_cost);
    if (cost == group.expected_cost) continue;
    unlist(group);
    group.expected_cost = cost;
    list(group, group.state);
  }
}

PendingGroup& PendingQueue::first() {
  const bool is_to_try =
      inadmissible_.empty() || (!to_try_.empty() && to_try_.begin()->first < inadmissible_.begin()->first);
  return *(is_to_try ? to_try_ : inadmissible_).begin()->second;
}

void PendingQueue::mark_inadmissible(PendingGroup& group, Inadmissibility why, StaleStatuses& stale) {
  const PendingReasonPtr before =
      std::exchange(group.reason, std::make_shared<const PendingReason>(std::move(why.reason)));
  const bool is_known = before && before->is_same_as(*group.reason);
  const auto update = [&](WorkloadInfo* member) {
    // Comparing reasons is slow, and most members have the group's last one.
    if (is_known && member->pending_reason == before) member->pending_reason = group.reason;
    set_pending_reason(*member, group.reason, stale);
    without_reason_.erase(member);
  };
  const auto members = group.members | std::views::values;
  if (without_reason_.size() < group.members.size() && (is_known || group.members.size() > reasons_at_once)) {
    std::ranges::for_each(members | std::views::take(is_known && !group.has_stale_reasons ? 1 : reasons_at_once),
                          update);
    group.has_stale_reasons |= !is_known;
    const auto is_member = [&](const WorkloadInfo* other) { return &group_of(*other) == &group; };
    std::ranges::for_each(in_queue_order(without_reason_, is_member), update);
  } else {
    std::ranges::for_each(members, update);
    group.has_stale_reasons = false;
  }
  group.hints = std::move(why.hints);
  note_awaited(group.hints);
  move(group, State::Inadmissible);
}

std::size_t PendingQueue::refresh_stale_reasons(StaleStatuses& stale) {
  std::size_t refreshed = 0;
  for (auto& [hash, group] : groups_) {
    if (!std::exchange(group.has_stale_reasons, false)) continue;
    for (const auto& [order, member] : group.members) set_pending_reason(*member, group.reason, stale);
    refreshed += group.members.size();
  }
  return refreshed;
}

void PendingQueue::forget_reason(PendingGroup& group) {
  for (const auto& [order, member] : group.members) without_reason_.insert(member);
  group.has_stale_reasons = false;
  move(group, State::Active);
}

bool PendingQueue::forget_reasons_naming(const api::ObjectKey& owner) {
  bool any = false;
  for (auto& [hash, group] : groups_) {
    if (group.hints.hold_owner != owner) continue;
    forget_reason(group);
    any = true;
  }
  return any;
}

void PendingQueue::set_missing_reasons(const PendingReasonPtr& reason, StaleStatuses& stale) {
  const auto any = [](const WorkloadInfo* /*info*/) { return true; };
  for (WorkloadInfo* info : in_queue_order(std::exchange(without_reason_, {}), any))
    set_pending_reason(*info, reason, stale);
}

}  // namespace berth::cache
