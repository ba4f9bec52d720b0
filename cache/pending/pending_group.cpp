#include "cache/pending/pending_group.h"

#include <utility>

namespace berth::cache {

QueuePosition PendingGroup::position_of(const QueueOrder& member) const {
  QueuePosition position = position_in_local_queue(member);
  position.past_usage = usage_that_counts();
  return position;
}

// Past usage decides most comparisons between LocalQueues, and is far quicker to compare than whole positions.
bool PendingGroup::is_ahead_of(const PendingGroup& other) const {
  const std::pair own(is_set_aside, usage_that_counts());
  const std::pair others(other.is_set_aside, other.usage_that_counts());
  return own != others ? own < others : position_of(order()) < other.position_of(other.order());
}

void GroupOrder::insert(PendingGroup& group) {
  by_local_queue_[group.past_usage.get()].emplace(group.position_in_local_queue(group.order()), &group);
}

void GroupOrder::erase(const PendingGroup& group) {
  const auto found = by_local_queue_.find(group.past_usage.get());
  found->second.erase(group.position_in_local_queue(group.order()));
  if (found->second.empty()) by_local_queue_.erase(found);
}

PendingGroup* GroupOrder::first() const {
  PendingGroup* best = nullptr;
  for (const auto& [past_usage, groups] : by_local_queue_) {
    PendingGroup* const group = groups.begin()->second;
    if (best == nullptr || group->is_ahead_of(*best)) best = group;
  }
  return best;
}

}  // namespace berth::cache
