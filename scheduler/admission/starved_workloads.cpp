#include "scheduler/admission/starved_workloads.h"

#include <iterator>

namespace berth::scheduler {

Starved* StarvedWorkloads::find(const cache::QueueOrder& order) {
  const auto found = all_.find(order);
  return found == all_.end() ? nullptr : &found->second.starved;
}

Starved& StarvedWorkloads::put(const cache::QueueOrder& order, std::size_t likeness, Starved fresh) {
  const auto [entry, is_new] = all_.try_emplace(order, Entry{std::move(fresh), likeness});
  Starved& starved = entry->second.starved;
  if (!is_new) {
    if (entry->second.likeness == likeness) return starved;
    show_next(order);
    by_likeness_.erase({std::exchange(entry->second.likeness, likeness), order});
  }
  const auto place = by_likeness_.emplace(likeness, order).first;
  const bool has_one_ahead = place != by_likeness_.begin() && std::prev(place)->first == likeness;
  if (has_one_ahead && !all_.at(std::prev(place)->second).starved.may_fail_alone) return starved;
  in_view_.emplace(order, &starved);
  if (const auto next = std::next(place); next != by_likeness_.end() && next->first == likeness) {
    const Starved& overtaken = all_.at(next->second).starved;
    if (overtaken.forecast.hold() == nullptr && !overtaken.has_lapsed) in_view_.erase(next->second);
  }
  return starved;
}

void StarvedWorkloads::show_next(const cache::QueueOrder& order) {
  const std::size_t likeness = all_.at(order).likeness;
  const auto next = by_likeness_.upper_bound({likeness, order});
  if (in_view_.contains(order) && next != by_likeness_.end() && next->first == likeness)
    in_view_.emplace(next->second, &all_.at(next->second).starved);
}

void StarvedWorkloads::erase(const cache::QueueOrder& order) {
  show_next(order);
  const auto entry = all_.extract(order);
  by_likeness_.erase({entry.mapped().likeness, entry.key()});
  in_view_.erase(entry.key());
}

}  // namespace berth::scheduler
