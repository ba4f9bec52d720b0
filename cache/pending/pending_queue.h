#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cache/nodes/cluster_events.h"
#include "cache/nodes/plan.h"
#include "cache/quota/workload_info.h"

namespace berth::cache {

// A flavor was passed over because less than this much was available.
struct Shortfall {
  api::FlavorResource key;
  api::Total needed = 0;

  bool operator==(const Shortfall&) const = default;
};

// Why a Workload could not be admitted, and the changes that could end that. An edit to its queue or flavors always
// can.
struct Inadmissibility {
  void retry_by(Time time) { retry_at = std::min(time, retry_at.value_or(time)); }

  PendingReason reason;
  std::vector<Shortfall> shortfalls;
  ClusterEvents events;
  // These help only while there is a Workload that it may evict.
  ClusterEvents events_if_victims;
  // A change to one node helps only if it grants one of these.
  std::vector<CapacityHint> capacity_hints;
  // Any quota that is freed in its tree may be enough: always, or while there is a Workload that it may evict.
  bool on_any_quota_freed = false;
  bool may_preempt = false;
  // When the time alone changes its case, as when a Workload that it could preempt has had its minimum run time.
  std::optional<Time> retry_at;
  // The Workload that `wait` names as the owner of a hold.
  std::optional<api::ObjectKey> hold_owner;
  // Follows `wait` once it is parked: who keeps it waiting, or whom it may not evict.
  Name remark;
  // It fits, but waits for other Workloads' pods to be ready.
  bool awaits_pods_ready = false;
  // It has quota, and lacks only room on the nodes.
  bool lacks_room = false;
  // It fits, but only on what is booked for another.
  bool blocked_by_hold = false;
  // It was judged as one that would pass its queue's blocked head.
  bool backfilling = false;
};

// The Workloads that one ClusterQueue could admit, in order. Those of one shape fit or fail alike, so they are parked
// and woken as a group, and only the first of a group is tried.
class PendingQueue {
 public:
  // Whether one of the blocker's shortfalls is made up by now, or one of its wishes could be granted. It drops from
  // the wishes the nodes that are of no use.
  using HopeTest = std::function<bool(const WorkloadInfo&, Inadmissibility&)>;
  // The same, once bookings have changed. One that is a new case is tried whatever it lacked.
  enum class Prospect : std::uint8_t { None, Hope, NewCase };
  using ProspectTest = std::function<Prospect(const WorkloadInfo&, Inadmissibility&)>;
  // Whether there is a Workload that one of this rank may evict.
  using VictimTest = std::function<bool(const QueueOrder&)>;
  // Gives an entry the cause of its waiting.
  using Tell = std::function<void(WorkloadInfo&, const PendingReason&)>;

  // Both go by the entry's present filing, which has a place.
  void add(WorkloadInfo& entry);
  void remove(WorkloadInfo& entry);

  // The Workload to try next, or null. In a strict line nobody passes a parked Workload.
  WorkloadInfo* head(bool strict, const HopeTest& has_hope);
  // The first of all, parked or not. The line is not empty.
  WorkloadInfo& first() const;
  // Parks the entry's group, and tells those of its members that do not know this cause. When a large group's cause
  // changes, as it may with every job that ends, only its first few are told: then it returns true.
  bool park(WorkloadInfo& entry, Inadmissibility inadmissible, const Tell& tell);
  // Tells those that have been told nothing since they joined.
  void tell_the_rest(const PendingReason& wait, const Tell& tell);
  // Tells those that `park` left with an earlier cause, and returns their number.
  std::size_t tell_stragglers(const Tell& tell);

  // Each returns whether it woke any group.
  bool wake_if(const std::function<bool(const Inadmissibility&)>& helped);
  bool wake_for_quota(const HopeTest& has_hope, const VictimTest& has_victims);
  bool wake_for_nodes(const NodeEvents& news, const HopeTest& has_hope, const VictimTest& has_victims);
  // For those that defer to a booking, when those on these nodes have ended or moved.
  bool wake_deferring(std::span<const NodeId> nodes, const ProspectTest& prospect_of, const VictimTest& has_victims);
  // Wakes the groups whose cause names this owner of a hold, and counts their members as untold.
  bool retell(const api::ObjectKey& owner);
  // Wakes the entry's group if it was parked as one that would pass another.
  void promote(const WorkloadInfo& entry);

  bool is_awake(const WorkloadInfo& entry) const;
  bool has_awake() const { return !awake_.empty(); }
  ClusterEvents awaited() const { return awaited_; }
  bool has_untold() const { return !untold_.empty(); }
  bool empty() const { return groups_.empty(); }

 private:
  enum class State : std::uint8_t {
    Awake,
    // Woken for some quota or room, which a Workload ahead may take first.
    Hopeful,
    Parked,
  };
  struct Group {
    // Null unless it still holds.
    Inadmissibility* inadmissible() { return state == State::Awake ? nullptr : &last_blocker.value(); }
    const QueueOrder& order() const { return members.begin()->first; }
    WorkloadInfo& first() const { return *members.begin()->second; }

    std::map<QueueOrder, WorkloadInfo*> members;
    std::optional<Inadmissibility> last_blocker;
    State state = State::Awake;
    bool has_stragglers = false;
  };
  // By the rank of their first members.
  using Groups = std::map<QueueOrder, Group*>;

  Groups& side_of(const Group& group) { return group.state == State::Parked ? parked_ : awake_; }
  void unlist(const Group& group);
  void list(Group& group, State state);
  void move(Group& group, State state);
  // `judge` gives each group that is not awake the state to wake it to, or none. Returns whether any woke.
  template <typename Judge>
  bool wake_each(const Judge& judge);

  std::unordered_map<std::size_t, Group> groups_;
  Groups awake_;
  Groups parked_;
  std::unordered_set<WorkloadInfo*> untold_;
  // At least those that some group waits for.
  ClusterEvents awaited_;
  // If not, freed quota helps no group.
  bool awaits_quota_ = false;
};

}  // namespace berth::cache
