#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "scheduler/admission/cached_forecast.h"

namespace berth::scheduler {

// A starved Workload, and how its search for a hold stands.
struct Starved {
  api::ObjectKey key;
  CachedForecast forecast;
  Name queue{};
  // When to try again after finding no forecast, since trying is slow.
  Time retry_at{};
  // The Workload lacks quota, and so do those that are nearly alike, until one of these shortfalls is gone.
  std::vector<cache::Shortfall> shortfalls;
  // The shortfalls were found with the owners of the earlier holds taken to have started.
  bool lacks_beside_holds = false;
  // The last forecast failed, and not for want of quota that those nearly alike lack too.
  bool may_fail_alone = false;
  // The last forecast sought no start, since nothing had a known end.
  bool knew_no_end = false;
  // The hold has lapsed, and the Workload's start estimate says so.
  bool has_lapsed = false;
  bool is_overdue = false;
};

// The starved Workloads. Of those that are nearly alike only the first is *in view*, since the others would get a hold
// only if that one failed for a cause of its own.
class StarvedWorkloads {
 public:
  using InView = std::map<cache::QueueOrder, Starved*>;

  bool contains(const cache::QueueOrder& order) const { return all_.contains(order); }
  // Null if there is none.
  Starved* find(const cache::QueueOrder& order);
  std::size_t size() const { return all_.size(); }
  // Iterators stay valid until their own entry is erased, or `put` is called.
  const InView& in_view() const { return in_view_; }

  // Keeps the entry that is there, if any. `likeness` is equal for Workloads that are nearly alike.
  Starved& put(const cache::QueueOrder& order, std::size_t likeness, Starved fresh);
  // Brings into view the next Workload that is like this one.
  void show_next(const cache::QueueOrder& order);
  // Also calls `show_next`.
  void erase(const cache::QueueOrder& order);
  void erase_if(const auto& test) {
    for (auto next = all_.begin(); next != all_.end();) {
      if (const auto& [order, entry] = *next++; test(order, entry.starved)) erase(order);
    }
  }

 private:
  struct Entry {
    Starved starved;
    std::size_t likeness = 0;
  };
  struct ByUid {
    std::size_t operator()(const cache::QueueOrder& order) const noexcept { return order.uid.hash(); }
  };

  std::unordered_map<cache::QueueOrder, Entry, ByUid> all_;
  std::set<std::pair<std::size_t, cache::QueueOrder>> by_likeness_;
  InView in_view_;
};

}  // namespace berth::scheduler
