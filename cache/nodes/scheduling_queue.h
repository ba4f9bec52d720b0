#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "api/core/pod.h"
#include "cache/hold_timer.h"
#include "cache/nodes/cluster_events.h"
#include "cache/preemption_rounds.h"

namespace berth::cache {

// The pods that Berth is to bind. Each is either in line for an attempt, or parked until something could help it.
class WaitingPods {
 public:
  // Workloads' pods have a line of their own. Both go by priority, then by age.
  enum class Line : std::uint8_t { Members, Unqueued };

  // A pod's attempts to get a node by preemption.
  struct Preempting {
    Rounds rounds;
    HoldTimer nomination;
    // Set at its first last resort. See PodCauses::backoff_of.
    std::optional<Time> backoff_until;
  };

  // A pod that is new, or has changed in a way that placement could notice, gets in line. Returns whether it is new.
  bool put(const api::PodPtr& pod);
  void erase(const api::ObjectKey& key);
  bool contains(const api::ObjectKey& key) const { return entries_.contains(key); }

  bool has_next(Line line) const { return !(line == Line::Members ? members_ : unqueued_).empty(); }
  // Takes the first out of line. It must then be parked or erased.
  api::PodPtr next(Line line);
  void park(const api::ObjectKey& key, Changes wake_on);
  // The first `most` unqueued pods above that priority that have been tried, and found no node.
  std::vector<api::PodPtr> unplaced_above(std::int32_t priority, std::size_t most) const;

  // Workloads are admitted before unqueued pods are tried, but for the pods that are urgent.

  // For a parked pod that has room kept for it, and so is urgent when it is next woken.
  void note_nominated(const api::ObjectKey& key);
  // Makes those in line above that priority urgent. False if there is none.
  bool hurry_above(std::int32_t priority);
  bool has_urgent();

  Preempting& preempting(const api::ObjectKey& key) { return entries_.at(key).preempting; }

  void wake(const api::ObjectKey& key);
  void wake_members(const api::ObjectKey& workload);
  void wake_all();
  bool could_help(Changes changes) const;
  // Wakes the pods that `changes` could help, and clears it. But it does nothing until those that were in line last
  // time have had their turn, or a stream of changes could keep the end of the line from ever being tried.
  void hear(Changes& changes);

 private:
  struct Entry {
    api::PodPtr pod;
    // Creation times are whole seconds. This orders the pods of one second.
    std::uint64_t arrival = 0;
    Changes wake_on;
    bool nominated = false;
    Preempting preempting;
  };
  struct Turn {
    bool operator()(const Entry* left, const Entry* right) const;
  };
  using Queue = std::set<const Entry*, Turn>;
  using Keys = std::unordered_set<api::ObjectKey>;

  Queue& line_of(const api::Pod& pod) { return pod.workload.empty() ? unqueued_ : members_; }
  void unpark(Entry& entry);

  std::unordered_map<api::ObjectKey, Entry> entries_;
  Queue members_;
  Queue unqueued_;
  // The unqueued pods that have been parked, whether or not they still are.
  Queue tried_;
  std::unordered_set<const Entry*> nominated_in_line_;
  std::optional<std::int32_t> hurried_above_;
  std::map<Changes, Keys> parked_;
  std::unordered_map<api::ObjectKey, Keys> by_workload_;
  std::uint64_t arrivals_ = 0;
  std::size_t turns_owed_ = 0;
};

}  // namespace berth::cache
