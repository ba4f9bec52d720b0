#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "cache/nodes/cluster.h"
#include "cache/nodes/cluster_events.h"
#include "cache/nodes/plan.h"
#include "cache/nodes/prefix_index.h"
#include "cache/nodes/scheduling_queue.h"
#include "cache/pending_reason.h"

namespace berth::cache {

struct GangPodSet {
  // Pods that have neither a node nor a place.
  std::int32_t missing() const;

  Name name;
  // The template that stands on each place. Null for a pod set that nothing is held for.
  api::PodPtr shape;
  // Of the template as the Workload gave it. `shape` may since have been taken from a real pod.
  std::size_t declared_hash = 0;
  // The same, as it was when the room opened, before any admission check narrowed it.
  std::size_t first_hash = 0;
  std::int32_t count = 0;
  // Members on nodes that exist.
  std::int32_t live = 0;
  std::int32_t terminating = 0;
  std::vector<NodeId> placeholders;
  // The shapes taken from real pods since a member last arrived.
  std::vector<std::size_t> adopted;
  std::shared_ptr<const TopologyNeed> topology;
  // Where each rank belongs. It starts as the admission's, and follows each new plan.
  api::TopologyAssignment layout;
};

// Why a gang's missing pods have no place.
struct Shortage {
  Cause cause;
  ClusterEvents retry_on;
  // Since it first lacked room, or last was reported for it.
  Instant since{};
};

// A Workload's pods. It exists while its room is open or any of them is on a node.
struct Gang {
  GangPodSet* find(const Name& pod_set);
  bool lacks_room() const;
  bool has_started() const;

  api::ObjectKey workload;
  Name uid;
  Time reserved_at{};
  bool open = false;
  bool placed = false;
  std::vector<GangPodSet> pod_sets;
  // How many of its pods are on each node.
  std::map<NodeId, std::int32_t> members;
  std::optional<Shortage> shortage;
  // While it lacks room: the nodes on which it has lost some, and how many of them its user has been told of.
  std::vector<Name> lost_nodes;
  std::size_t lost_nodes_told = 0;
};

// The room that is held for Workloads. A place is its pod set's template standing on a node, so every filter sees it.
class GangCache {
 public:
  GangCache(Cluster& cluster, PrefixIndex& prefixes, SchedulingQueue& waiting, PendingEvents& news)
      : cluster_(cluster), prefixes_(prefixes), scheduling_queue_(waiting), events_(news) {}

  void open(const GangSpec& room, const Plan& plan);
  void close(const api::ObjectKey& workload);
  // Null unless the room is open.
  Gang* find(const api::ObjectKey& workload);
  bool is_open(const api::ObjectKey& workload) const;
  // Open or not, in no particular order.
  const std::unordered_map<api::ObjectKey, Gang>& all() const { return gangs_; }
  const std::unordered_set<const Gang*>& closed_gangs() const { return closed_; }
  // The Workload's pods and held places.
  std::vector<PodPlacement> placements_of(const api::ObjectKey& workload) const;
  // Whether the pod belongs to a Workload that nodes are held for.
  bool is_placed_member(const api::Pod& pod) const;
  // Whether a placeholder will take the room of this terminating pod once it is gone.
  bool holds_room_after(const api::Pod& pod) const;
  // The template, or what its pods turned out to be if that cost their Workload its room. Planned in any other shape,
  // the Workload would be admitted and requeued for ever.
  const api::PodPtr& observed_shape(const api::PodPtr& declared) const;

  // These four follow the pods on nodes that exist, and ignore those of no Workload.

  // Returns whether the pod took a place on that node, and may have left some of it free.
  bool member_arrived(const api::Pod& pod, NodeId node);
  // Returns whether its place is held for a replacement.
  bool member_left(const api::Pod& pod, NodeId node);
  // For a new version that names the same Workload and pod set.
  void member_changed(const api::Pod& before, const api::Pod& after);
  void node_gone(NodeId node);

  // The node's places may no longer be good.
  void mark_for_recheck(NodeId node);
  bool has_any_to_repair() const;

  // The rest is for the scheduler.

  // A node whose places are to be checked.
  std::optional<NodeId> next_to_recheck();
  // The oldest gang whose missing room is worth planning, or null. It must then be `settle`d.
  Gang* next_to_repair();
  // Holds the plan's places, and notes why those are not all if there is a shortage.
  void record_plan(Gang& gang, const Plan& plan, std::optional<Shortage> shortage);
  // The first is for a place that is no good any more, and the second for one that is to be planned elsewhere.
  void lose_placeholder(Gang& gang, GangPodSet& set, NodeId node);
  void release_placeholder(Gang& gang, GangPodSet& set, NodeId node);
  // From now on the places are for pods like this real one. They are all doubted.
  // Refuses a shape that it has tried already, or members that differ could take turns for ever.
  bool adopt_shape(Gang& gang, GangPodSet& set, const api::Pod& pod);
  // The gangs that have a shortage.
  std::vector<Gang*> short_of_room();

 private:
  using Age = std::pair<Time, api::ObjectKey>;
  static Age age_of(const Gang& gang) { return {gang.reserved_at, gang.workload}; }

  struct ObservedPodSpec {
    Name workload;
    std::size_t declared_hash = 0;
    api::PodPtr shape;
  };

  void remember_observed(const GangPodSet& set);
  std::pair<Gang&, GangPodSet&> gang_of(const api::Pod& member);
  void declare(Gang& gang, const PodSetShape& shape);
  void reshape(const Gang& gang, GangPodSet& set, api::Pod pod);
  void add_placeholders(Gang& gang, const Plan& plan);
  void remove_placeholder(GangPodSet& set, NodeId node);
  void trim(GangPodSet& set);
  void reindex(Gang& gang);
  void unblock_for_events();

  Cluster& cluster_;
  PrefixIndex& prefixes_;
  SchedulingQueue& scheduling_queue_;
  PendingEvents& events_;
  std::unordered_map<api::ObjectKey, Gang> gangs_;
  std::unordered_set<const Gang*> closed_;
  std::set<NodeId> to_recheck_;
  // A gang that lacks room is in one of these: to be tried, or waiting for a change.
  std::set<Age> to_repair_;
  std::set<Age> blocked_;
  // The newest first.
  std::deque<ObservedPodSpec> observed_;
};

}  // namespace berth::cache
