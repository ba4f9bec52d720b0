#include "cache/pending/pending_queue.h"

#include <algorithm>
#include <ranges>

namespace berth::cache {
namespace {

constexpr std::size_t told_at_once = 32;

ClusterEvents all_awaited(const Inadmissibility& inadmissible) {
  return inadmissible.events | inadmissible.events_if_victims |
         (inadmissible.capacity_hints.empty() ? ClusterEvents() : node_local_events);
}

bool awaits_quota(const Inadmissibility& inadmissible) {
  return inadmissible.on_any_quota_freed || inadmissible.may_preempt || !inadmissible.shortfalls.empty();
}

// A wish that nobody looks at, as behind a blocked head, drops its repeats whenever it would have to grow.
void hear_of(std::span<const NodeId> nodes, Inadmissibility& inadmissible) {
  for (CapacityHint& hint : inadmissible.capacity_hints) {
    std::vector<NodeId>& changed = hint.changed;
    if (changed.size() > hint.counted && changed.size() + nodes.size() > changed.capacity()) {
      const auto uncounted = changed.begin() + static_cast<std::ptrdiff_t>(hint.counted);
      std::sort(uncounted, changed.end());
      changed.erase(std::unique(uncounted, changed.end()), changed.end());
      changed.reserve(2 * changed.size());
    }
    changed.insert(changed.end(), nodes.begin(), nodes.end());
  }
}

// The set's own order follows addresses, and would differ from run to run.
std::vector<WorkloadInfo*> in_turn(const std::unordered_set<WorkloadInfo*>& entries, auto is_wanted) {
  std::vector<WorkloadInfo*> wanted;
  std::ranges::copy_if(entries, std::back_inserter(wanted), is_wanted);
  std::ranges::sort(wanted, {}, [](const WorkloadInfo* entry) -> const QueueOrder& { return entry->accounting.order; });
  return wanted;
}

}  // namespace

void PendingQueue::unlist(const Group& group) {
  if (!group.members.empty()) side_of(group).erase(group.order());
}

void PendingQueue::list(Group& group, State state) {
  group.state = state;
  side_of(group).emplace(group.order(), &group);
}

void PendingQueue::move(Group& group, State state) {
  unlist(group);
  list(group, state);
}

// A newcomer wakes its group, so that the amounts it is told are today's.
void PendingQueue::add(WorkloadInfo& entry) {
  const Accounting::Queued& place = entry.accounting.queued.value();
  Group& group = groups_[place.equivalence_hash];
  unlist(group);
  group.members.emplace(entry.accounting.order, &entry);
  list(group, State::Awake);
  untold_.insert(&entry);
}

void PendingQueue::remove(WorkloadInfo& entry) {
  const Accounting::Queued& place = entry.accounting.queued.value();
  Group& group = groups_.at(place.equivalence_hash);
  // Room is kept only for one that has been tried itself.
  const Inadmissibility* inadmissible = group.inadmissible();
  const bool passes_the_turn = inadmissible != nullptr && inadmissible->lacks_room && &group.first() == &entry;
  unlist(group);
  group.members.erase(entry.accounting.order);
  untold_.erase(&entry);
  if (group.members.empty()) {
    groups_.erase(place.equivalence_hash);
    return;
  }
  list(group, passes_the_turn ? State::Awake : group.state);
}

WorkloadInfo* PendingQueue::head(bool strict, const HopeTest& has_hope) {
  while (!awake_.empty()) {
    if (strict && !parked_.empty() && parked_.begin()->first < awake_.begin()->first) return nullptr;
    Group& group = *awake_.begin()->second;
    if (group.state == State::Awake || has_hope(group.first(), *group.inadmissible())) return &group.first();
    move(group, State::Parked);
  }
  return nullptr;
}

WorkloadInfo& PendingQueue::first() const {
  const bool awake = parked_.empty() || (!awake_.empty() && awake_.begin()->first < parked_.begin()->first);
  return (awake ? awake_ : parked_).begin()->second->first();
}

bool PendingQueue::park(WorkloadInfo& entry, Inadmissibility inadmissible, const Tell& tell) {
  const std::size_t shape = entry.accounting.queued.value().equivalence_hash;
  Group& group = groups_.at(shape);
  const PendingReason& wait = inadmissible.reason;
  const bool known =
      group.last_blocker && api::same_cause(group.last_blocker->reason.message.str(), wait.message.str());
  if (untold_.size() < group.members.size() && (known || group.members.size() > told_at_once)) {
    const std::size_t few = known && !group.has_stragglers ? 1 : told_at_once;
    for (WorkloadInfo* member : group.members | std::views::values | std::views::take(few)) {
      // Comparing causes is dear, and most were told along with the group.
      if (known && member->pending_reason == group.last_blocker->reason) member->pending_reason = wait;
      tell(*member, wait);
    }
    group.has_stragglers |= !known;
    const auto is_alike = [&](const WorkloadInfo* other) {
      return other->accounting.queued.value().equivalence_hash == shape;
    };
    for (WorkloadInfo* other : in_turn(untold_, is_alike)) {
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
  awaited_ |= all_awaited(inadmissible);
  awaits_quota_ |= awaits_quota(inadmissible);
  group.last_blocker = std::move(inadmissible);
  move(group, State::Parked);
  return group.has_stragglers;
}

std::size_t PendingQueue::tell_stragglers(const Tell& tell) {
  std::size_t told = 0;
  for (auto& [shape, group] : groups_) {
    if (!std::exchange(group.has_stragglers, false)) continue;
    for (const auto& [rank, member] : group.members) tell(*member, group.last_blocker.value().reason);
    told += group.members.size();
  }
  return told;
}

void PendingQueue::tell_the_rest(const PendingReason& wait, const Tell& tell) {
  const auto any = [](const WorkloadInfo* /*entry*/) { return true; };
  for (WorkloadInfo* entry : in_turn(std::exchange(untold_, {}), any)) tell(*entry, wait);
}

// In the order of the line, which is nearly that of memory: a walk of the hash table would miss the cache at every
// step.
template <typename Judge>
bool PendingQueue::wake_each(const Judge& judge) {
  bool woke = false;
  for (Groups* side : {&awake_, &parked_}) {
    for (auto next = side->begin(); next != side->end();) {
      Group& group = *(next++)->second;
      if (group.state == State::Awake) continue;
      if (const std::optional<State> state = judge(group, *group.inadmissible())) {
        move(group, *state);
        woke = true;
      }
    }
  }
  return woke;
}

bool PendingQueue::wake_if(const std::function<bool(const Inadmissibility&)>& helped) {
  return wake_each([&](const Group& /*group*/, const Inadmissibility& inadmissible) {
    return helped(inadmissible) ? std::optional(State::Awake) : std::nullopt;
  });
}

bool PendingQueue::wake_for_quota(const HopeTest& has_hope, const VictimTest& has_victims) {
  if (!std::exchange(awaits_quota_, false)) return false;
  return wake_each([&](const Group& group, Inadmissibility& inadmissible) -> std::optional<State> {
    awaits_quota_ |= awaits_quota(inadmissible);
    if (inadmissible.on_any_quota_freed || (inadmissible.may_preempt && has_victims(group.order())))
      return State::Awake;
    if (group.state == State::Hopeful || inadmissible.shortfalls.empty()) return std::nullopt;
    return has_hope(group.first(), inadmissible) ? std::optional(State::Hopeful) : std::nullopt;
  });
}

bool PendingQueue::wake_for_nodes(const NodeEvents& news, const HopeTest& has_hope, const VictimTest& has_victims) {
  awaited_ = {};
  return wake_each([&](const Group& group, Inadmissibility& inadmissible) -> std::optional<State> {
    hear_of(news.nodes, inadmissible);
    if (inadmissible.events.intersects(news.events) ||
        (inadmissible.events_if_victims.intersects(news.events) && has_victims(group.order())))
      return State::Awake;
    awaited_ |= all_awaited(inadmissible);
    if (news.nodes.empty() || inadmissible.capacity_hints.empty()) return std::nullopt;
    return has_hope(group.first(), inadmissible) ? std::optional(State::Hopeful) : std::nullopt;
  });
}

// What it deferred to may have taken all that was free, and then it would preempt.
bool PendingQueue::wake_deferring(std::span<const NodeId> nodes, const ProspectTest& prospect_of,
                                  const VictimTest& has_victims) {
  return wake_each([&](const Group& group, Inadmissibility& inadmissible) -> std::optional<State> {
    if (!inadmissible.blocked_by_hold) return std::nullopt;
    hear_of(nodes, inadmissible);
    if (!inadmissible.events.empty() || (!inadmissible.backfilling && has_victims(group.order()))) return State::Awake;
    const Prospect prospect = prospect_of(group.first(), inadmissible);
    if (prospect == Prospect::None) return std::nullopt;
    return prospect == Prospect::Hope ? State::Hopeful : State::Awake;
  });
}

// Behind a blocked head a group is not tried, and its members must hear that instead.
bool PendingQueue::retell(const api::ObjectKey& owner) {
  bool any = false;
  for (auto& [shape, group] : groups_) {
    if (!group.last_blocker || group.last_blocker->hold_owner != owner) continue;
    for (const auto& [rank, member] : group.members) untold_.insert(member);
    group.has_stragglers = false;
    move(group, State::Awake);
    any = true;
  }
  return any;
}

bool PendingQueue::is_awake(const WorkloadInfo& entry) const {
  return groups_.at(entry.accounting.queued.value().equivalence_hash).state != State::Parked;
}

void PendingQueue::promote(const WorkloadInfo& entry) {
  Group& group = groups_.at(entry.accounting.queued.value().equivalence_hash);
  if (group.state != State::Awake && group.inadmissible()->backfilling) move(group, State::Awake);
}

}  // namespace berth::cache
