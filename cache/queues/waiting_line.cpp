#include "cache/queues/waiting_line.h"

#include <algorithm>

namespace berth::cache {
namespace {

Changes all_awaited(const Blocker& blocker) {
  return blocker.node_changes | blocker.changes_with_victims | (blocker.wishes.empty() ? Changes() : local_changes);
}

// Every wish hears of the nodes, whichever is granted.
bool grants_a_wish(std::vector<RoomWish>& wishes, const NodeNews& news, const WaitingLine::RoomTest& granted) {
  bool any = false;
  for (RoomWish& wish : wishes) {
    wish.changed.insert(wish.changed.end(), news.nodes.begin(), news.nodes.end());
    any |= granted(wish);
  }
  return any;
}

// The set's own order follows addresses, and would differ from run to run.
std::vector<WorkloadEntry*> in_turn(const std::unordered_set<WorkloadEntry*>& entries, auto is_wanted) {
  std::vector<WorkloadEntry*> wanted;
  std::ranges::copy_if(entries, std::back_inserter(wanted), is_wanted);
  std::ranges::sort(wanted, {}, [](const WorkloadEntry* entry) -> const Rank& { return entry->filing.rank; });
  return wanted;
}

}  // namespace

void WaitingLine::unlist(const Group& group) {
  if (!group.members.empty()) side_of(group).erase(group.members.begin()->first);
}

void WaitingLine::list(Group& group, bool parked) {
  group.parked = parked;
  side_of(group).emplace(group.members.begin()->first, &group);
}

void WaitingLine::wake(Group& group, bool tentative) {
  unlist(group);
  group.tentative = tentative;
  list(group, false);
}

// A newcomer wakes its group, so that the amounts it is told are today's.
void WaitingLine::add(WorkloadEntry& entry) {
  const Filing::Place& place = entry.filing.place.value();
  Group& group = groups_[place.shape];
  unlist(group);
  group.members.emplace(entry.filing.rank, &entry);
  group.tentative = false;
  list(group, false);
  untold_.insert(&entry);
}

void WaitingLine::remove(WorkloadEntry& entry) {
  const Filing::Place& place = entry.filing.place.value();
  Group& group = groups_.at(place.shape);
  // Room is kept only for one that has been tried itself.
  const bool passes_the_turn =
      group.parked && group.blocker.value().lacks_room && group.members.begin()->second == &entry;
  unlist(group);
  group.members.erase(entry.filing.rank);
  untold_.erase(&entry);
  if (group.members.empty()) {
    groups_.erase(place.shape);
    return;
  }
  list(group, group.parked);
  if (passes_the_turn) wake(group, false);
}

WorkloadEntry* WaitingLine::head(bool strict, const QuotaTest& made_up, const RoomTest& granted) {
  while (!awake_.empty()) {
    if (strict && !parked_.empty() && parked_.begin()->first < awake_.begin()->first) return nullptr;
    Group& group = *awake_.begin()->second;
    if (!group.tentative || std::ranges::any_of(group.blocker.value().shortfalls, made_up) ||
        std::ranges::any_of(group.blocker->wishes, granted)) {
      // What it is tried against now replaces the old blocker, even if the first member is admitted.
      group.tentative = false;
      return group.members.begin()->second;
    }
    unlist(group);
    list(group, true);
  }
  return nullptr;
}

WorkloadEntry& WaitingLine::first() const {
  const bool awake = parked_.empty() || (!awake_.empty() && awake_.begin()->first < parked_.begin()->first);
  return *(awake ? awake_ : parked_).begin()->second->members.begin()->second;
}

void WaitingLine::park(WorkloadEntry& entry, Blocker blocker, const Tell& tell) {
  const std::size_t shape = entry.filing.place.value().shape;
  Group& group = groups_.at(shape);
  const Wait& wait = blocker.wait;
  const bool known = group.blocker && api::same_cause(group.blocker->wait.message.str(), wait.message.str());
  if (known && untold_.size() < group.members.size()) {
    tell(entry, wait);
    const auto is_alike = [&](const WorkloadEntry* other) { return other->filing.place.value().shape == shape; };
    for (WorkloadEntry* other : in_turn(untold_, is_alike)) {
      tell(*other, wait);
      untold_.erase(other);
    }
  } else {
    for (const auto& [rank, member] : group.members) {
      tell(*member, wait);
      untold_.erase(member);
    }
  }
  awaited_ |= all_awaited(blocker);
  group.blocker = std::move(blocker);
  unlist(group);
  list(group, true);
}

void WaitingLine::tell_the_rest(const Wait& wait, const Tell& tell) {
  const auto any = [](const WorkloadEntry* /*entry*/) { return true; };
  for (WorkloadEntry* entry : in_turn(std::exchange(untold_, {}), any)) tell(*entry, wait);
}

bool WaitingLine::wake_if(const std::function<bool(const Blocker&)>& helped) {
  bool woke = false;
  for (auto& [shape, group] : groups_) {
    if ((!group.parked && !group.tentative) || !helped(group.blocker.value())) continue;
    wake(group, false);
    woke = true;
  }
  return woke;
}

bool WaitingLine::wake_for_quota(const QuotaTest& made_up, const VictimTest& has_victims) {
  bool woke = false;
  for (auto next = parked_.begin(); next != parked_.end();) {
    Group& group = *(next++)->second;
    const Blocker& blocker = group.blocker.value();
    const bool regardless = blocker.any_easing || (blocker.may_preempt && has_victims(group.members.begin()->first));
    if (!regardless && std::ranges::none_of(blocker.shortfalls, made_up)) continue;
    wake(group, !regardless);
    woke = true;
  }
  return woke;
}

bool WaitingLine::wake_for_nodes(const NodeNews& news, const RoomTest& granted, const VictimTest& has_victims) {
  if (!awaited_.intersects(news.changes)) return false;
  awaited_ = {};
  bool woke = false;
  for (auto& [shape, group] : groups_) {
    if (!group.parked && !group.tentative) continue;
    Blocker& blocker = group.blocker.value();
    const bool regardless =
        blocker.node_changes.intersects(news.changes) ||
        (blocker.changes_with_victims.intersects(news.changes) && has_victims(group.members.begin()->first));
    if (!regardless) awaited_ |= all_awaited(blocker);
    if (!regardless && (news.nodes.empty() || !grants_a_wish(blocker.wishes, news, granted))) continue;
    wake(group, !regardless);
    woke = true;
  }
  return woke;
}

void WaitingLine::promote(const WorkloadEntry& entry) {
  Group& group = groups_.at(entry.filing.place.value().shape);
  if ((group.parked || group.tentative) && group.blocker.value().passing) wake(group, false);
}

}  // namespace berth::cache
