#include "cache/pending/pending_queue.h"

#include <algorithm>
#include <ranges>

namespace berth::cache {
namespace {

constexpr std::size_t told_at_once = 32;

Changes all_awaited(const Blocker& blocker) {
  return blocker.node_changes | blocker.changes_with_victims | (blocker.wishes.empty() ? Changes() : local_changes);
}

bool awaits_quota(const Blocker& blocker) {
  return blocker.any_easing || blocker.may_preempt || !blocker.shortfalls.empty();
}

// A wish that nobody looks at, as behind a blocked head, drops its repeats whenever it would have to grow.
void hear_of(std::span<const NodeId> nodes, Blocker& blocker) {
  for (RoomWish& wish : blocker.wishes) {
    std::vector<NodeId>& changed = wish.changed;
    if (changed.size() > wish.counted && changed.size() + nodes.size() > changed.capacity()) {
      const auto uncounted = changed.begin() + static_cast<std::ptrdiff_t>(wish.counted);
      std::sort(uncounted, changed.end());
      changed.erase(std::unique(uncounted, changed.end()), changed.end());
      changed.reserve(2 * changed.size());
    }
    changed.insert(changed.end(), nodes.begin(), nodes.end());
  }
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
  if (!group.members.empty()) side_of(group).erase(group.rank());
}

void WaitingLine::list(Group& group, State state) {
  group.state = state;
  side_of(group).emplace(group.rank(), &group);
}

void WaitingLine::move(Group& group, State state) {
  unlist(group);
  list(group, state);
}

// A newcomer wakes its group, so that the amounts it is told are today's.
void WaitingLine::add(WorkloadEntry& entry) {
  const Filing::Place& place = entry.filing.place.value();
  Group& group = groups_[place.shape];
  unlist(group);
  group.members.emplace(entry.filing.rank, &entry);
  list(group, State::Awake);
  untold_.insert(&entry);
}

void WaitingLine::remove(WorkloadEntry& entry) {
  const Filing::Place& place = entry.filing.place.value();
  Group& group = groups_.at(place.shape);
  // Room is kept only for one that has been tried itself.
  const Blocker* blocker = group.blocker();
  const bool passes_the_turn = blocker != nullptr && blocker->lacks_room && &group.first() == &entry;
  unlist(group);
  group.members.erase(entry.filing.rank);
  untold_.erase(&entry);
  if (group.members.empty()) {
    groups_.erase(place.shape);
    return;
  }
  list(group, passes_the_turn ? State::Awake : group.state);
}

WorkloadEntry* WaitingLine::head(bool strict, const HopeTest& has_hope) {
  while (!awake_.empty()) {
    if (strict && !parked_.empty() && parked_.begin()->first < awake_.begin()->first) return nullptr;
    Group& group = *awake_.begin()->second;
    if (group.state == State::Awake || has_hope(group.first(), *group.blocker())) return &group.first();
    move(group, State::Parked);
  }
  return nullptr;
}

WorkloadEntry& WaitingLine::first() const {
  const bool awake = parked_.empty() || (!awake_.empty() && awake_.begin()->first < parked_.begin()->first);
  return (awake ? awake_ : parked_).begin()->second->first();
}

bool WaitingLine::park(WorkloadEntry& entry, Blocker blocker, const Tell& tell) {
  const std::size_t shape = entry.filing.place.value().shape;
  Group& group = groups_.at(shape);
  const Wait& wait = blocker.wait;
  const bool known = group.last_blocker && api::same_cause(group.last_blocker->wait.message.str(), wait.message.str());
  if (untold_.size() < group.members.size() && (known || group.members.size() > told_at_once)) {
    const std::size_t few = known && !group.has_stragglers ? 1 : told_at_once;
    for (WorkloadEntry* member : group.members | std::views::values | std::views::take(few)) {
      // Comparing causes is dear, and most were told along with the group.
      if (known && member->wait == group.last_blocker->wait) member->wait = wait;
      tell(*member, wait);
    }
    group.has_stragglers |= !known;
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
    group.has_stragglers = false;
  }
  awaited_ |= all_awaited(blocker);
  awaits_quota_ |= awaits_quota(blocker);
  group.last_blocker = std::move(blocker);
  move(group, State::Parked);
  return group.has_stragglers;
}

std::size_t WaitingLine::tell_stragglers(const Tell& tell) {
  std::size_t told = 0;
  for (auto& [shape, group] : groups_) {
    if (!std::exchange(group.has_stragglers, false)) continue;
    for (const auto& [rank, member] : group.members) tell(*member, group.last_blocker.value().wait);
    told += group.members.size();
  }
  return told;
}

void WaitingLine::tell_the_rest(const Wait& wait, const Tell& tell) {
  const auto any = [](const WorkloadEntry* /*entry*/) { return true; };
  for (WorkloadEntry* entry : in_turn(std::exchange(untold_, {}), any)) tell(*entry, wait);
}

// In the order of the line, which is nearly that of memory: a walk of the hash table would miss the cache at every
// step.
template <typename Judge>
bool WaitingLine::wake_each(const Judge& judge) {
  bool woke = false;
  for (Groups* side : {&awake_, &parked_}) {
    for (auto next = side->begin(); next != side->end();) {
      Group& group = *(next++)->second;
      if (group.state == State::Awake) continue;
      if (const std::optional<State> state = judge(group, *group.blocker())) {
        move(group, *state);
        woke = true;
      }
    }
  }
  return woke;
}

bool WaitingLine::wake_if(const std::function<bool(const Blocker&)>& helped) {
  return wake_each([&](const Group& /*group*/, const Blocker& blocker) {
    return helped(blocker) ? std::optional(State::Awake) : std::nullopt;
  });
}

bool WaitingLine::wake_for_quota(const HopeTest& has_hope, const VictimTest& has_victims) {
  if (!std::exchange(awaits_quota_, false)) return false;
  return wake_each([&](const Group& group, Blocker& blocker) -> std::optional<State> {
    awaits_quota_ |= awaits_quota(blocker);
    if (blocker.any_easing || (blocker.may_preempt && has_victims(group.rank()))) return State::Awake;
    if (group.state == State::Hopeful || blocker.shortfalls.empty()) return std::nullopt;
    return has_hope(group.first(), blocker) ? std::optional(State::Hopeful) : std::nullopt;
  });
}

bool WaitingLine::wake_for_nodes(const NodeNews& news, const HopeTest& has_hope, const VictimTest& has_victims) {
  awaited_ = {};
  return wake_each([&](const Group& group, Blocker& blocker) -> std::optional<State> {
    hear_of(news.nodes, blocker);
    if (blocker.node_changes.intersects(news.changes) ||
        (blocker.changes_with_victims.intersects(news.changes) && has_victims(group.rank())))
      return State::Awake;
    awaited_ |= all_awaited(blocker);
    if (news.nodes.empty() || blocker.wishes.empty()) return std::nullopt;
    return has_hope(group.first(), blocker) ? std::optional(State::Hopeful) : std::nullopt;
  });
}

// What it deferred to may have taken all that was free, and then it would preempt.
bool WaitingLine::wake_deferring(std::span<const NodeId> nodes, const ProspectTest& prospect_of,
                                 const VictimTest& has_victims) {
  return wake_each([&](const Group& group, Blocker& blocker) -> std::optional<State> {
    if (!blocker.defers) return std::nullopt;
    hear_of(nodes, blocker);
    if (!blocker.node_changes.empty() || (!blocker.passing && has_victims(group.rank()))) return State::Awake;
    const Prospect prospect = prospect_of(group.first(), blocker);
    if (prospect == Prospect::None) return std::nullopt;
    return prospect == Prospect::Hope ? State::Hopeful : State::Awake;
  });
}

// Behind a blocked head a group is not tried, and its members must hear that instead.
bool WaitingLine::retell(const api::ObjectKey& owner) {
  bool any = false;
  for (auto& [shape, group] : groups_) {
    if (!group.last_blocker || group.last_blocker->owner != owner) continue;
    for (const auto& [rank, member] : group.members) untold_.insert(member);
    group.has_stragglers = false;
    move(group, State::Awake);
    any = true;
  }
  return any;
}

bool WaitingLine::is_awake(const WorkloadEntry& entry) const {
  return groups_.at(entry.filing.place.value().shape).state != State::Parked;
}

void WaitingLine::promote(const WorkloadEntry& entry) {
  Group& group = groups_.at(entry.filing.place.value().shape);
  if (group.state != State::Awake && group.blocker()->passing) move(group, State::Awake);
}

}  // namespace berth::cache
