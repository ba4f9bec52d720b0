#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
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
#include "cache/preemption_rounds.h"

namespace berth::cache {

// The places of one pod set, or of one subgroup of it.
struct GangPodSet {
  // How many pods have neither a node nor a placeholder.
  std::int32_t missing() const;
  // `pod`, as a template for all of these places. An operator gives each pod of a subgroup labels, rules and a node
  // selector of its own, so there those are taken from `planned`.
  api::Pod generalize(api::Pod pod, const api::Pod& planned) const;

  Name name;
  // The template that each placeholder puts on its node. Null if the pod set gets no placeholders.
  api::PodPtr shape;
  // The Workload's own template. `shape` may since have been adopted from a real pod.
  api::PodPtr declared;
  // The shape hash of `declared` when the gang opened, before any admission check changed the template.
  std::size_t first_hash = 0;
  // As in PodSetShape.
  std::vector<Name> subgroup_labels;
  std::int32_t count = 0;
  // Members on existing nodes, not counting the terminating ones.
  std::int32_t live = 0;
  std::int32_t terminating = 0;
  std::vector<NodeId> placeholders;
  // The hashes of the shapes adopted from real pods since a member last arrived.
  std::vector<std::size_t> adopted;
  std::shared_ptr<const TopologyNeed> topology;
  // The domain of each rank. Starts as the admission's topology assignment, and follows each new plan.
  api::TopologyAssignment layout;
  // As in PodSetShape.
  bool autoscaled = false;
  Provisioning provisioning = Provisioning::None;
};

// Why no placeholders could be planned for a gang's missing pods.
struct Shortage {
  Cause cause;
  ClusterEvents retry_on;
  // When the gang first lacked room, or was last reported for lacking it too long.
  Instant since{};
  // Whether each missing pod's own rules let a node be judged by itself.
  bool node_by_node = false;
  // All the missing pods are autoscaled. Set by `record_plan`.
  bool awaits_nodes = false;
  // While it awaits nodes: when a pod was last told so. Empty once GangRepair has looked at what waits.
  std::optional<Instant> last_turned_away;
  // The next pod may be bound, since the pods without room will not be created until others run.
  bool starts_in_stages = false;
};

// A Workload's pods (its members) and placeholders. A gang is open while its Workload holds quota, and is kept after
// closing for as long as a member is on a node.
struct Gang {
  GangPodSet* find(const Name& pod_set);
  // The one that counts this member, or has this placeholder. Null if there is none.
  const GangPodSet* set_of(const api::Pod& pod) const;
  GangPodSet* set_of(const api::Pod& pod) { return const_cast<GangPodSet*>(std::as_const(*this).set_of(pod)); }
  bool lacks_room() const;
  bool misses_only_autoscaled_pods() const;
  bool is_being_provisioned() const;
  bool lacks_provisioned_room() const;
  bool has_started() const;
  void note_loss(const Name& node);

  api::ObjectKey workload;
  Name uid;
  Time reserved_at{};
  Tenure tenure;
  bool open = false;
  bool placed = false;
  std::vector<GangPodSet> pod_sets;
  // How many of its pods are on each node.
  std::map<NodeId, std::int32_t> members;
  // The index in `pod_sets` of each member's subgroup, by the member's name.
  std::unordered_map<Name, std::size_t> subgroup_of;
  // The real value of each guessed label.
  std::map<Name, Name> learnt;
  // Null unless the last plan left pods without room.
  std::unique_ptr<Shortage> shortage;
  // While the gang lacks room: the nodes on which it lost some, and how many of those an event has reported.
  std::vector<Name> lost_nodes;
  std::size_t lost_nodes_told = 0;
  // Kept over repairs, since another scheduler may take the room again each time.
  PreemptionRounds rounds;
};

// Every gang. A placeholder is its pod set's template added to a node like a pod, so that every filter sees it.
class GangCache {
 public:
  GangCache(Cluster& cluster, PrefixIndex& prefixes, SchedulingQueue& queue, PendingEvents& events)
      : cluster_(cluster), prefixes_(prefixes), scheduling_queue_(queue), events_(events) {}

  void open(const GangSpec& spec, const Plan& plan);
  void close(const api::ObjectKey& workload);
  // Closes the gang, and returns where its placeholders were, so that another gang can have those places.
  Plan hand_over(const api::ObjectKey& workload);
  // Takes only `autoscaled` from the pod sets of an open gang's spec.
  void set_autoscaled(const GangSpec& spec);
  // Null unless the gang is open.
  Gang* find(const api::ObjectKey& workload);
  const Gang* find(const api::ObjectKey& workload) const { return const_cast<GangCache*>(this)->find(workload); }
  bool is_open(const api::ObjectKey& workload) const;
  // Open and closed gangs, in no particular order.
  const std::unordered_map<api::ObjectKey, Gang>& all() const { return gangs_; }
  const std::unordered_set<const Gang*>& closed_gangs() const { return closed_; }
  const std::unordered_set<const Gang*>& open_in(const Name& ns) const;
  // The Workload's pods and placeholders.
  std::vector<PodPlacement> placements_of(const api::ObjectKey& workload) const;
  // Whether the pod belongs to an open gang that gets placeholders.
  bool is_placed_member(const api::Pod& pod) const;
  // Whether a placeholder will take the room of this terminating pod once it is gone.
  bool holds_room_after(const api::Pod& pod) const;
  // Returns `declared`, unless the Workload once lost its room because its real pods differed from that template: then
  // their shape. Planned by its template again, the Workload would be admitted and requeued for ever.
  const api::PodPtr& observed_shape(const api::PodPtr& declared) const;

  // The next five methods track the pods on existing nodes, and ignore unqueued pods. A pod that is stranded on a node
  // is no member: its room is lost, as if the node were gone.

  // Returns whether the pod replaced a placeholder with other requests, which may have freed room.
  bool member_arrived(const api::Pod& pod, NodeId node);
  // Returns whether a placeholder now keeps the pod's room for a replacement.
  bool member_left(const api::Pod& pod, NodeId node);
  // For a new version of a pod that names the same Workload and pod set.
  void member_changed(const api::Pod& before, const api::Pod& after, NodeId node);
  void node_gone(NodeId node);
  void node_went_down_or_up(NodeId node);

  // Notes that the node's placeholders may no longer pass the filters.
  void mark_for_recheck(NodeId node);
  bool has_any_to_repair() const;

  // The rest is for GangRepair and GangBinder.

  std::optional<NodeId> next_to_recheck();
  // The oldest gang whose missing pods are worth planning, or null. The caller must then call `record_plan`.
  Gang* next_to_repair();
  // Adds the plan's placeholders. `shortage` says why the plan does not cover every missing pod.
  void record_plan(Gang& gang, const Plan& plan, std::optional<Shortage> shortage);
  // Both remove a placeholder. The first also records the node as lost; the second is for a deliberate move.
  void lose_placeholder(Gang& gang, GangPodSet& set, NodeId node);
  void release_placeholder(Gang& gang, GangPodSet& set, NodeId node);
  void release_placeholders(Gang& gang);
  // The pod set or subgroup whose places are for this real pod, or null. A subgroup takes on the pod's labels.
  GangPodSet* set_for(Gang& gang, const api::Pod& pod);
  // Makes this real pod the pod set's template, and marks the placeholders for a recheck. Returns false for a shape
  // that was tried already, since members that differ could otherwise replace each other's shapes for ever.
  bool adopt_shape(Gang& gang, GangPodSet& set, const api::Pod& pod);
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
  void declare(Gang& gang, const PodSetShape& shape);
  void reshape(const Gang& gang, GangPodSet& set, api::Pod pod);
  void add_placeholders(Gang& gang, const Plan& plan);
  void remove_placeholder(GangPodSet& set, NodeId node);
  void trim(GangPodSet& set);

  // gang_repair_queue.cpp
  void reindex(Gang& gang);
  void queue_for_repair(Gang& gang);
  void unblock_for_events();
  void offer_changed_nodes();

  // gang_members.cpp
  Gang& gang_of(const api::Pod& pod);
  GangPodSet& enrol(Gang& gang, const api::Pod& member);
  static GangPodSet& strike_off(Gang& gang, const api::Pod& member);
  void lose_member(const api::Pod& pod, NodeId node);

  // gang_subgroups.cpp
  void learn_labels(Gang& gang, GangPodSet& set, const api::Pod& pod);
  void regroup(Gang& gang);

  Cluster& cluster_;
  PrefixIndex& prefixes_;
  SchedulingQueue& scheduling_queue_;
  PendingEvents& events_;
  std::unordered_map<api::ObjectKey, Gang> gangs_;
  std::unordered_set<const Gang*> closed_;
  std::unordered_map<Name, std::unordered_set<const Gang*>> open_by_namespace_;
  std::set<NodeId> to_recheck_;
  // A gang that lacks room is in one of these two sets: ready to be planned, or waiting for a cluster event.
  std::map<Age, Gang*> to_repair_;
  std::map<Age, Gang*> blocked_;
  // At least the events that the blocked gangs wait for.
  ClusterEvents awaited_;
  // Thousands of gangs may await nodes, so a change to one node does not unblock them all. The changed nodes are
  // offered to them, oldest first, and only one that could use them is planned.
  NodeChangeLog::Reader changes_;
  std::set<NodeId> offered_;
  std::optional<Age> offered_up_to_;
  // The newest first.
  std::deque<ObservedPodSpec> observed_;
};

}  // namespace berth::cache
