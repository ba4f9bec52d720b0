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

// The pods that Berth is to bind. Each is either active, or unschedulable until an event that could help it.
class SchedulingQueue {
 public:
  // Workloads' pods and unqueued pods are ordered apart, each by priority and then by age.
  enum class Lane : std::uint8_t { Members, Unqueued };

  // A pod's attempts to get a node by preemption.
  struct Preempting {
    PreemptionRounds rounds;
    HoldTimer nomination;
    // Set when the pod first needs to evict a whole Workload. See PodPreemptionChains::backoff_of.
    std::optional<Time> backoff_until;
  };

  // Activates a pod that is new, or has changed in a way that bears on placement. Returns whether it is new.
  bool add(const api::PodPtr& pod);
  void erase(const api::ObjectKey& key);
  bool contains(const api::ObjectKey& key) const { return entries_.contains(key); }
  // Null for a pod that is not in the queue.
  api::PodPtr find(const api::ObjectKey& key) const;
  std::vector<api::PodPtr> members_of(const api::ObjectKey& workload) const;

  bool has_next(Lane lane) const { return !(lane == Lane::Members ? members_ : unqueued_).empty(); }
  // Takes the first active pod. The caller must then mark it unschedulable, activate it or erase it.
  api::PodPtr pop(Lane lane);
  // For any pod in the queue, whether or not it has been taken. Pods with the same `lack` cannot fit as long as one of
  // them fails with it. So freed room activates them one at a time, until one does.
  void mark_unschedulable(const api::ObjectKey& key, ClusterEvents retry_on, std::optional<std::size_t> lack = {});
  // The first `most` unqueued pods above that priority that have been tried, and found no node.
  std::vector<api::PodPtr> unplaced_above(std::int32_t priority, std::size_t most) const;

  // Unqueued pods are tried after the admissions of a cycle, except for urgent pods, which are tried before.

  // Makes an unschedulable pod with a nominated node urgent when it is next activated.
  void note_nominated(const api::ObjectKey& key);
  // Makes the active unqueued pods above that priority urgent. Returns whether there is any.
  bool mark_urgent_above(std::int32_t priority);
  bool has_urgent();

  Preempting& preempting(const api::ObjectKey& key) { return entries_.at(key).preempting; }

  void activate(const api::ObjectKey& key);
  void activate_members(const api::ObjectKey& workload);
  void activate_all();
  bool could_help(ClusterEvents events) const;
  // Activates the pods that `events` could help, and clears `events`. Does nothing until the pods that were active
  // after the last call have been tried, or a stream of events could starve the end of the queue.
  void activate_for(ClusterEvents& events);

 private:
  struct Entry {
    api::PodPtr pod;
    // Orders the pods of one second, since creation times are whole seconds.
    std::uint64_t arrival = 0;
    ClusterEvents retry_on;
    // Kept while the pod is tried for the others with that lack.
    std::optional<std::size_t> lack;
    bool nominated = false;
    Preempting preempting;
  };
  struct Order {
    bool operator()(const Entry* left, const Entry* right) const;
  };
  using Queue = std::set<const Entry*, Order>;
  using Keys = std::unordered_set<api::ObjectKey>;
  // The unschedulable pods with one lack.
  struct Lacking {
    Queue waiting;
    // The one that is being tried for them all, or null.
    const Entry* scout = nullptr;
  };

  Queue& lane_of(const api::Pod& pod) { return pod.workload.empty() ? unqueued_ : members_; }
  void unindex(Entry& entry);
  void send_scout(Lacking& pods);
  void end_scouting(Entry& entry, std::optional<std::size_t> lack);

  std::unordered_map<api::ObjectKey, Entry> entries_;
  Queue members_;
  Queue unqueued_;
  // The unqueued pods that have ever been unschedulable, whether or not they are active again.
  Queue tried_;
  std::unordered_set<const Entry*> active_nominated_;
  std::optional<std::int32_t> urgent_above_;
  std::map<ClusterEvents, Keys> unschedulable_;
  std::unordered_map<std::size_t, Lacking> lacking_;
  std::unordered_map<api::ObjectKey, Keys> by_workload_;
  std::uint64_t arrivals_ = 0;
  std::size_t turns_owed_ = 0;
};

}  // namespace berth::cache
