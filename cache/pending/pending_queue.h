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
struct Blocker {
  void retry_by(Time time) { retry_at = std::min(time, retry_at.value_or(time)); }

  Wait wait;
  std::vector<Shortfall> shortfalls;
  Changes node_changes;
  // These help only while there is a Workload that it may evict.
  Changes changes_with_victims;
  // A change to one node helps only if it grants one of these.
  std::vector<RoomWish> wishes;
  // Any quota that is freed in its tree may be enough: always, or while there is a Workload that it may evict.
  bool any_easing = false;
  bool may_preempt = false;
  // When the time alone changes its case, as when a Workload that it could preempt has had its minimum run time.
  std::optional<Time> retry_at;
  // The Workload that `wait` names as the owner of a hold.
  std::optional<api::ObjectKey> owner;
  // Follows `wait` once it is parked: who keeps it waiting, or whom it may not evict.
  Name remark;
  // It fits, but waits for other Workloads' pods to be ready.
  bool behind_starters = false;
  // It has quota, and lacks only room on the nodes.
  bool lacks_room = false;
  // It fits, but only on what is booked for another.
  bool defers = false;
  // It was judged as one that would pass its queue's blocked head.
  bool passing = false;
};

// The Workloads that one ClusterQueue could admit, in order. Those of one shape fit or fail alike, so they are parked
// and woken as a group, and only the first of a group is tried.
class WaitingLine {
 public:
  // Whether one of the blocker's shortfalls is made up by now, or one of its wishes could be granted. It drops from
  // the wishes the nodes that are of no use.
  using HopeTest = std::function<bool(const WorkloadEntry&, Blocker&)>;
  // The same, once bookings have changed. One that is a new case is tried whatever it lacked.
  enum class Prospect : std::uint8_t { None, Hope, NewCase };
  using ProspectTest = std::function<Prospect(const WorkloadEntry&, Blocker&)>;
  // Whether there is a Workload that one of this rank may evict.
  using VictimTest = std::function<bool(const Rank&)>;
  // Gives an entry the cause of its waiting.
  using Tell = std::function<void(WorkloadEntry&, const Wait&)>;

  // Both go by the entry's present filing, which has a place.
  void add(WorkloadEntry& entry);
  void remove(WorkloadEntry& entry);

  // The Workload to try next, or null. In a strict line nobody passes a parked Workload.
  WorkloadEntry* head(bool strict, const HopeTest& has_hope);
  // The first of all, parked or not. The line is not empty.
  WorkloadEntry& first() const;
  // Parks the entry's group, and tells those of its members that do not know this cause. When a large group's cause
  // changes, as it may with every job that ends, only its first few are told: then it returns true.
  bool park(WorkloadEntry& entry, Blocker blocker, const Tell& tell);
  // Tells those that have been told nothing since they joined.
  void tell_the_rest(const Wait& wait, const Tell& tell);
  // Tells those that `park` left with an earlier cause, and returns their number.
  std::size_t tell_stragglers(const Tell& tell);

  // Each returns whether it woke any group.
  bool wake_if(const std::function<bool(const Blocker&)>& helped);
  bool wake_for_quota(const HopeTest& has_hope, const VictimTest& has_victims);
  bool wake_for_nodes(const NodeNews& news, const HopeTest& has_hope, const VictimTest& has_victims);
  // For those that defer to a booking, when those on these nodes have ended or moved.
  bool wake_deferring(std::span<const NodeId> nodes, const ProspectTest& prospect_of, const VictimTest& has_victims);
  // Wakes the groups whose cause names this owner of a hold, and counts their members as untold.
  bool retell(const api::ObjectKey& owner);
  // Wakes the entry's group if it was parked as one that would pass another.
  void promote(const WorkloadEntry& entry);

  bool is_awake(const WorkloadEntry& entry) const;
  bool has_awake() const { return !awake_.empty(); }
  Changes awaited() const { return awaited_; }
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
    Blocker* blocker() { return state == State::Awake ? nullptr : &last_blocker.value(); }
    const Rank& rank() const { return members.begin()->first; }
    WorkloadEntry& first() const { return *members.begin()->second; }

    std::map<Rank, WorkloadEntry*> members;
    std::optional<Blocker> last_blocker;
    State state = State::Awake;
    bool has_stragglers = false;
  };
  // By the rank of their first members.
  using Groups = std::map<Rank, Group*>;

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
  std::unordered_set<WorkloadEntry*> untold_;
  // At least those that some group waits for.
  Changes awaited_;
  // If not, freed quota helps no group.
  bool awaits_quota_ = false;
};

}  // namespace berth::cache
