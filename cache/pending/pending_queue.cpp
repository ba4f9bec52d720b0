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

void set_pending_reason(WorkloadInfo& info, const PendingReasonPtr& reason, StaleStatuses& stale) {
  const PendingReasonPtr before = std::exchange(info.pending_reason, reason);
  if (before && (before == reason || before->is_same_as(*reason))) return;
  if (info.accounting.queued) info.lacked_room = reason->cause.has(Cause::Kind::NoRoom);
  stale.workloads.push_back(info.key());
}

std::size_t PendingQueue::group_key_of(const WorkloadInfo& info) {
  const Accounting::Queued& queued = info.accounting.queued.value();
  return mix_hash(queued.equivalence_hash, queued.local_queue.name.hash());
}

void PendingQueue::unfile(PendingGroup& group) {
  if (group.members.empty()) return;
  first_ = nullptr;
  all_.erase(group);
  if (group.list != nullptr) {
    group.list->groups.erase(group);
    group.list->by_age.erase(group.order());
    return;
  }
  if (group.state != State::Inadmissible) to_try_.erase(group);
  waiting_alone_.erase(&group);
}

void PendingQueue::file(PendingGroup& group) {
  if (group.state == State::Active) leave_list(group);
  group.is_set_aside = group.state == State::Inadmissible && group.hints.sets_aside;
  first_ = nullptr;
  all_.insert(group);
  if (group.list != nullptr) {
    group.list->groups.insert(group);
    group.list->by_age.emplace(group.order(), &group);
    return;
  }
  if (group.state != State::Inadmissible) to_try_.insert(group);
  if (group.state != State::Active) waiting_alone_.insert(&group);
}

// Only a Workload that has been tried itself gets a hold or a time to retry at, so such a scout needs a successor.
void PendingQueue::leave_list(PendingGroup& group) {
  WaitingList* const left = std::exchange(group.list, nullptr);
  if (left == nullptr) return;
  if (left->by_age.empty()) {
    lists_.erase(std::size_t{left->key});
  } else if (left->scout == &group) {
    left->scout = nullptr;
    if (left->hints.lacks_room || left->hints.retry_at) left->state = State::Active;
  }
}

void PendingQueue::move(PendingGroup& group, State state) {
  unfile(group);
  leave_list(group);
  group.state = state;
  file(group);
}

std::size_t PendingQueue::dissolve(WaitingList& list) {
  std::size_t members = 0;
  for (std::size_t left = list.by_age.size(); left > 0; --left) {
    PendingGroup& group = *list.by_age.begin()->second;
    members += group.members.size();
    move(group, State::Active);
  }
  return members;
}

void PendingQueue::activate_all() {
  while (!lists_.empty()) dissolve(lists_.begin()->second);
  for (PendingGroup* group : std::vector(waiting_alone_.begin(), waiting_alone_.end())) move(*group, State::Active);
}

bool PendingQueue::activate_if_due(std::size_t group_key, Time now) {
  const auto found = groups_.find(group_key);
  if (found == groups_.end()) return false;
  PendingGroup& group = found->second;
  const bool is_due = group.state != State::Active && group.hints.retry_at && *group.hints.retry_at <= now;
  if (is_due) move(group, State::Active);
  return is_due;
}

WaitingList* PendingQueue::find_list(std::size_t key) {
  const auto found = lists_.find(key);
  return found == lists_.end() ? nullptr : &found->second;
}

void PendingQueue::join(PendingGroup& group, WaitingList& list) {
  // Fewer holds bind an older Workload, so the hints may not hold for it.
  if (!list.by_age.empty() && group.order() < list.by_age.begin()->first) list.state = State::Active;
  unfile(group);
  group.list = &list;
  file(group);
}

const WaitingList& PendingQueue::scout_for(PendingGroup& group, std::size_t key, RequeueHints hints) {
  WaitingList& list = lists_[key];
  join(group, list);
  list.key = key;
  list.state = State::Inadmissible;
  list.hints = std::move(hints);
  list.scout = &group;
  const PendingReasonPtr before = std::exchange(list.reason, group.reason);
  list.has_stale_reasons |= before && !before->is_same_as(*group.reason);
  return list;
}

// A new member activates its group, so that the amounts in its reason are the present ones.
void PendingQueue::add(WorkloadInfo& info, double expected_cost, std::shared_ptr<const double> past_usage) {
  PendingGroup& group = groups_[group_key_of(info)];
  unfile(group);
  group.members.emplace(info.accounting.order, &info);
  group.is_overdue = info.accounting.queued.value().is_overdue;
  group.expected_cost = expected_cost;
  group.past_usage = std::move(past_usage);
  group.state = State::Active;
  file(group);
  without_reason_.insert(&info);
}

void PendingQueue::remove(WorkloadInfo& info) {
  PendingGroup& group = group_of(info);
  // Only a Workload that has been tried itself gets a hold, or counts as starved. So the group's next member needs a
  // try.
  const bool may_get_a_hold = group.hints.lacks_room || group.hints.is_starved || group.is_overdue;
  const bool next_needs_a_try = may_get_a_hold && &group.first() == &info;
  unfile(group);
  group.members.erase(info.accounting.order);
  without_reason_.erase(&info);
  if (group.members.empty()) {
    leave_list(group);
    groups_.erase(group_key_of(info));
    return;
  }
  if (next_needs_a_try) group.state = State::Active;
  file(group);
}

void PendingQueue::reorder(const std::function<std::optional<double>(const WorkloadInfo&)>& cost_of) {
  for (auto& [key, group] : groups_) {
    const double cost = cost_of(group.first()).value_or(group.expected_cost);
    if (cost == group.expected_cost) continue;
    unfile(group);
    group.expected_cost = cost;
    file(group);
  }
}

PendingGroup& PendingQueue::first(std::uint64_t usage_changes) {
  if (std::exchange(usage_changes_, usage_changes) != usage_changes || first_ == nullptr) first_ = all_.first();
  return *first_;
}

PendingGroup* PendingQueue::first_to_try() const {
  PendingGroup* best = to_try_.first();
  for (const auto& [key, list] : lists_) {
    PendingGroup* const group = list.state != State::Inadmissible ? list.groups.first() : nullptr;
    if (group != nullptr && (best == nullptr || group->is_ahead_of(*best))) best = group;
  }
  return best;
}

bool PendingQueue::has_any_to_try() const {
  const auto is_awake = [](const auto& each) { return each.second.state != State::Inadmissible; };
  return !to_try_.empty() || std::ranges::any_of(lists_, is_awake);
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
  for (auto& [key, group] : groups_) {
    if (!std::exchange(group.has_stale_reasons, false)) continue;
    for (const auto& [order, member] : group.members) set_pending_reason(*member, group.reason, stale);
    refreshed += group.members.size();
  }
  for (auto next = lists_.begin(); next != lists_.end();) {
    if (WaitingList& list = (next++)->second; list.has_stale_reasons) refreshed += dissolve(list);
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
  for (auto& [key, group] : groups_) {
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
