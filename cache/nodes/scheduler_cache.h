#pragma once

#include <memory>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cache/locks.h"
#include "cache/nodes/catalog.h"
#include "cache/nodes/cluster.h"
#include "cache/nodes/cluster_events.h"
#include "cache/nodes/fragmentation.h"
#include "cache/nodes/gang_cache.h"
#include "cache/nodes/namespace_usage.h"
#include "cache/nodes/node_failures.h"
#include "cache/nodes/plan.h"
#include "cache/nodes/preemption_chains.h"
#include "cache/nodes/prefix_index.h"
#include "cache/nodes/scheduling_queue.h"

namespace berth::cache {

// Nodes, the pods on them, gangs and unbound pods. Has no lock of its own: see SchedulerCache.
class NodeState {
 public:
  NodeState() = default;
  NodeState(const NodeState&) = delete;
  NodeState& operator=(const NodeState&) = delete;

  // For admission.

  // Lets the Workload's pods be bound. A placed gang gets placeholders for its unbound pods, where the plan says or
  // else where GangRepair finds room. Idempotent; smaller counts give room back. A caller on another thread must wake
  // the scheduling loop after this and after `close_gang`.
  void open_gang(const GangSpec& spec, const Plan& plan = {});
  void close_gang(const api::ObjectKey& workload);
  // Whether a gang may have lost room that GangRepair has not yet tried to replace. Admission waits meanwhile.
  bool has_gangs_to_repair() const { return gangs_.has_any_to_repair(); }
  // The events since the last call, for pending Workloads.
  NodeEvents take_events() { return std::exchange(events_.for_workloads, {}); }
  // How often a node has changed, or a pod has ended that was not evicted. See PreemptionRounds.
  std::uint64_t inputs() const { return inputs_; }
  // How often a node has come, gone, or changed in what the filters read.
  std::uint64_t node_changes() const { return node_changes_; }
  // Gives a node to a Reservation, or takes it back. Ignores a node that does not exist.
  void set_reserved(const Name& node, const Name& reservation, bool is_reserved);
  // Records that a hold has given up room on the node. Gangs that lack room are retried only if `to_gangs`.
  void note_room_freed(NodeId node, bool to_gangs);
  // Retries only unschedulable pods, for when a hold that is not permanent has given up room.
  void note_room_freed_for_pods() { events_.for_pods |= ClusterEvent::RoomFreed; }

  // Changes that the informers report.

  void set_node(std::shared_ptr<const api::Node> node);
  void remove_node(const Name& name);
  void set_namespace(const Name& name, const api::Labels& labels);
  // For a bound pod, whoever bound it, or an unbound one that Berth is to place. A bound pod confirms its `assume`.
  void set_pod(const api::PodPtr& pod);
  // Takes an unbound pod out of the scheduling queue until its next `set_pod`. An assumed pod stays assumed.
  void withhold(const api::ObjectKey& key);
  void remove_pod(const api::ObjectKey& key);
  // Call it for every change to any pod that has not ended, whoever schedules it. Either pointer may be null.
  void count_pod(const api::Pod* before, const api::Pod* after);
  // For the PlacementKinds. A null `object` deletes the key.
  template <typename T>
    requires PlacementKinds::contains<T>
  void set_object(const api::ObjectKey& key, std::shared_ptr<const T> object) {
    catalog_.set(key, std::move(object));
    if constexpr (std::is_same_v<T, api::ResourceQuota>) {
      events_.add_for_resource_quota(key.ns);
    } else if constexpr (std::is_same_v<T, api::PodGroup>) {
      events_.add(ClusterEvent::PodGroup);
    } else if constexpr (!std::is_same_v<T, api::Service> && !std::is_same_v<T, api::PodDisruptionBudget>) {
      events_.add(ClusterEvent::Storage);
    }
  }
  // For the DeviceKinds that placement reads.
  void set_object(const api::ObjectKey& key, Pool::SlicePtr slice);
  void set_object(const api::ObjectKey& key, DeviceClassPtr device_class);
  void set_object(const api::ObjectKey& key, std::shared_ptr<const api::DeviceTaintRule> rule);
  void set_object(const api::ObjectKey& key, const ResourceClaimPtr& claim);

  // The failure counts for its Workload only while that has a placed gang. GangRepair then moves the places.
  NodeFailures::Verdict note_failure(NodeFailure failure, Time now);
  // Lifts the bars that are over, and returns when to call again.
  std::optional<Time> expire_failures(Time now);
  bool needs_cycle() const {
    return !events_.for_workloads.events.empty() || has_pods_to_try() || has_gangs_to_repair();
  }
  bool has_pods_to_try() const;

  // Berth's decisions that the API server does not show yet.

  // Charges a waiting pod and its choices to a node until the pod is seen bound, or is forgotten or removed.
  void assume(const api::PodPtr& pod, NodeId node, const ClaimChoices& choices = {});
  // Undoes `assume`, unless the pod has been seen bound since. The next `set_pod` queues the pod again.
  void forget(const api::Pod& pod);
  // Keeps room on the node for a waiting pod, against pods of no higher priority. Null ends the nomination.
  void nominate(const api::PodPtr& pod, const NodeInfo* node);
  // Counts the victim as leaving until it is removed or `forget_eviction` is called. `chain` is its preemption chain.
  void assume_evicted(const api::Pod& victim, std::span<const Name> chain = {});
  // Counts a round of preemption for the pod, unless all its victims are leaving already.
  void note_round(const api::Pod& preemptor, std::span<const api::PodPtr> victims);
  PodPreemptionChains& preemption_chains() { return preemption_chains_; }
  void forget_eviction(const api::ObjectKey& victim);
  bool is_assumed_evicted(const api::Pod& pod) const { return assumed_evicted_.contains(pod.meta.key); }
  // Records that the API server refuses to delete the pod, so that no Workload counts on its room.
  void note_eviction_refused(const api::ObjectKey& victim);
  bool is_eviction_refused(const api::Pod& pod) const { return eviction_refused_.contains(pod.meta.key); }
  // Whether a bound pod is on its way out: it is terminating, or the scheduler has decided to evict it.
  bool is_leaving(const api::Pod& pod) const { return pod.meta.deleted || is_assumed_evicted(pod); }
  // Whether the pod is leaving, and its room is not then held for its replacement.
  bool will_free_room(const api::Pod& pod) const { return is_leaving(pod) && !gangs_.holds_room_after(pod); }
  // The nodes with a pod that is leaving, or whose gang is closed.
  std::vector<NodeId> nodes_with_leaving_pods() const;

  // For the scheduler.

  Cluster& cluster() { return cluster_; }
  const Cluster& cluster() const { return cluster_; }
  GangCache& gangs() { return gangs_; }
  const GangCache& gangs() const { return gangs_; }
  SchedulingQueue& scheduling_queue() { return scheduling_queue_; }
  const Catalog& catalog() const { return catalog_; }
  const NamespaceUsage& namespace_usage() const { return namespace_usage_; }
  const NodeFailures& failures() const { return failures_; }
  // The pods of a native PodGroup that have a node, and those that are in the scheduling queue, in order of name.
  std::pair<std::vector<PodPlacement>, std::vector<api::PodPtr>> pods_of_group(const api::ObjectKey& group) const;
  const PrefixIndex& prefixes() const { return prefixes_; }
  Fragmentation& fragmentation() { return fragmentation_; }
  // Activates the unschedulable pods that the latest events could help.
  void activate_pods() { scheduling_queue_.activate_for(events_.for_pods); }

 private:
  using PlacedPods = std::unordered_map<api::ObjectKey, PodPlacement>;

  void set_waiting(const api::PodPtr& pod);
  void add(const api::PodPtr& pod, NodeId node);
  void end_nomination(const api::ObjectKey& pod);
  void update(PodPlacement& placed, const api::PodPtr& pod);
  void remove(PlacedPods::iterator entry, bool waits_again = false);

  // scheduler_cache_claims.cpp
  void assume(const api::Pod& pod, const NodeInfo& node, const VolumeChoice& choice);
  void assume(const api::Pod& pod, const NodeInfo& node, const DeviceChoice& choice);
  void forget_choices(const api::Pod& pod, bool waits_again);
  void follow_devices(std::span<const NodeId> changed);
  void follow_usage(const PoolChanges& changes);

  Cluster cluster_;
  Catalog catalog_;
  NamespaceUsage namespace_usage_;
  // The names of the pods of each native PodGroup.
  std::unordered_map<api::ObjectKey, std::set<Name>> by_pod_group_;
  NodeFailures failures_;
  PrefixIndex prefixes_;
  Fragmentation fragmentation_{cluster_};
  SchedulingQueue scheduling_queue_;
  PendingEvents events_;
  GangCache gangs_{cluster_, prefixes_, scheduling_queue_, events_};
  // Bound and assumed pods. An assumed pod has an empty `node_name`.
  PlacedPods placed_;
  std::unordered_set<api::ObjectKey> assumed_evicted_;
  PodPreemptionChains preemption_chains_;
  std::uint64_t inputs_ = 0;
  std::uint64_t node_changes_ = 0;
  std::unordered_set<api::ObjectKey> eviction_refused_;
};

using SchedulerCache = Guarded<NodeState, CacheRank>;

}  // namespace berth::cache
