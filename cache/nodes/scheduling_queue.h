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
class SchedulingQueue {
 public:
  // Workloads' pods have a line of their own. Both go by priority, then by age.
  enum class Lane : std::uint8_t { Members, Unqueued };

  // A pod's attempts to get a node by preemption.
  struct Preempting {
    PreemptionRounds rounds;
    HoldTimer nomination;
    // Set at its first last resort. See PodPreemptionChains::backoff_of.
    std::optional<Time> backoff_until;
  };

  // A pod that is new, or has changed in a way that placement could notice, gets in line. Returns whether it is new.
  bool add(const api::PodPtr& pod);
  void erase(const api::ObjectKey& key);
  bool contains(const api::ObjectKey& key) const { return entries_.contains(key); }

  bool has_next(Lane line) const { return !(line == Lane::Members ? members_ : unqueued_).empty(); }
  // Takes the first out of line. It must then be parked or erased.
  api::PodPtr pop(Lane line);
  void mark_unschedulable(const api::ObjectKey& key, ClusterEvents retry_on);
  // The first `most` unqueued pods above that priority that have been tried, and found no node.
  std::vector<api::PodPtr> unplaced_above(std::int32_t priority, std::size_t most) const;

  // Workloads are admitted before unqueued pods are tried, but for the pods that are urgent.

  // For a parked pod that has room kept for it, and so is urgent when it is next woken.
  void note_nominated(const api::ObjectKey& key);
  // Makes those in line above that priority urgent. False if there is none.
  bool mark_urgent_above(std::int32_t priority);
  bool has_urgent();

  Preempting& preempting(const api::ObjectKey& key) { return entries_.at(key).preempting; }

  void activate(const api::ObjectKey& key);
  void activate_members(const api::ObjectKey& workload);
  void activate_all();
  bool could_help(ClusterEvents events) const;
  // Wakes the pods that `events` could help, and clears it. But it does nothing until those that were in line last
  // time have had their turn, or a stream of changes could keep the end of the line from ever being tried.
  void activate_for(ClusterEvents& events);

 private:
  struct Entry {
    api::PodPtr pod;
    // Creation times are whole seconds. This orders the pods of one second.
    std::uint64_t arrival = 0;
    ClusterEvents retry_on;
    bool nominated = false;
    Preempting preempting;
  };
  struct Order {
    bool operator()(const Entry* left, const Entry* right) const;
  };
  using Queue = std::set<const Entry*, Order>;
  using Keys = std::unordered_set<api::ObjectKey>;

  Queue& lane_of(const api::Pod& pod) { return pod.workload.empty() ? unqueued_ : members_; }
  void unindex(Entry& entry);

  std::unordered_map<api::ObjectKey, Entry> entries_;
  Queue members_;
  Queue unqueued_;
  // The unqueued pods that have been parked, whether or not they still are.
  Queue tried_;
  std::unordered_set<const Entry*> active_nominated_;
  std::optional<std::int32_t> urgent_above_;
  std::map<ClusterEvents, Keys> unschedulable_;
  std::unordered_map<api::ObjectKey, Keys> by_workload_;
  std::uint64_t arrivals_ = 0;
  std::size_t turns_owed_ = 0;
};

}  // namespace berth::cache
