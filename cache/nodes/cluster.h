#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "cache/nodes/affinity_index.h"
#include "cache/nodes/device_cache.h"
#include "cache/nodes/domain_tree.h"
#include "cache/nodes/node_change_log.h"
#include "cache/nodes/node_info.h"

namespace berth::cache {

// The nodes and the pods on them. `add_pod` and `remove_pod` keep every sum and index current, and undo each other.
class Cluster {
 public:
  Cluster() = default;
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  // Indexed by NodeId. An entry whose `node` is null stands for no existing node.
  std::span<const NodeInfo> nodes() const { return nodes_; }
  const NodeInfo& operator[](NodeId id) const { return nodes_[id]; }
  // Null unless the node exists.
  const NodeInfo* find(const Name& name) const;
  std::size_t node_count() const { return node_count_; }

  // The node's id, whether or not the node exists.
  NodeId id_for(const Name& name);
  // A null `node` deletes the node. Its pods stay until they are removed.
  void set_node(NodeId id, std::shared_ptr<const api::Node> node);
  // Frees the id for reuse if its node is gone and has no pods left.
  void release(NodeId id);

  void set_reserved(NodeId id, const Name& reservation, bool is_reserved);

  void add_pod(api::PodPtr pod, NodeId id);
  // Removes one occurrence of the pod, compared by address. Returns whether the node had one.
  bool remove_pod(const api::PodPtr& pod, NodeId id);

  // Replaces any earlier nomination of the pod. Deleting a node ends the nominations for it.
  void nominate(const api::PodPtr& pod, NodeId id);
  // Returns whether the pod had a nomination.
  bool clear_nomination(const api::ObjectKey& pod);
  const NodeInfo* nominated_node(const api::ObjectKey& pod) const;
  const std::unordered_map<api::ObjectKey, NodeId>& nominations() const { return nominations_; }
  // The made-up pods of the holds that bind whatever is being placed, a list for each hold and each sorted by node.
  // Held pods count as nominees, but stay off the nodes, so a hold of any size is put in force at the same cost.
  using HeldPods = std::vector<std::span<const PodPlacement>>;
  HeldPods& held() { return held_; }
  const HeldPods& held() const { return held_; }
  // Whether `test` holds for one of the node's nominees or held pods.
  bool any_nominee(const NodeInfo& node, const auto& test) const {
    return std::ranges::any_of(node.nominees, test) || std::ranges::any_of(held_, [&](const auto& pods) {
             return std::ranges::any_of(on_node(pods, node.id), test, &PodPlacement::pod);
           });
  }
  void for_each_nominee(const NodeInfo& node, const auto& visit) const {
    std::ranges::for_each(node.nominees, visit);
    for (const auto& pods : held_) std::ranges::for_each(on_node(pods, node.id), visit, &PodPlacement::pod);
  }
  bool has_nominees(const NodeInfo& node) const {
    return any_nominee(node, [](const api::PodPtr& /*nominee*/) { return true; });
  }

  DeviceCache& devices() { return devices_; }
  const DeviceCache& devices() const { return devices_; }
  // A null object deletes. Each returns the nodes whose devices have changed.
  std::vector<NodeId> set_slice(const Name& name, Pool::SlicePtr slice);
  std::vector<NodeId> set_device_class(const Name& name, DeviceClassPtr device_class);
  std::vector<NodeId> set_taint_rule(const Name& name, std::shared_ptr<const api::DeviceTaintRule> rule);
  // Call it for a pool whose usage a claim has changed for good. Returns the nodes that the pool reaches.
  std::vector<NodeId> note_usage_of(const Pool& pool);

  AffinityIndex& affinity() { return affinity_; }
  std::shared_ptr<const TopologyCounts> topology_counts(const PodQuery& query) {
    return affinity_.topology_counts(query, nodes_);
  }
  bool is_claim_in_use(const api::ObjectKey& claim) const { return claim_users_.contains(claim); }
  // The number of placeholders by template and node, for the templates that use PersistentVolumeClaims.
  using PlaceholdersWithClaims = std::map<std::pair<const api::Pod*, NodeId>, std::int32_t>;
  const PlaceholdersWithClaims& placeholders_with_claims() const { return placeholders_with_claims_; }
  // The returned tree is valid until a node changes.
  const DomainTree& domains(const std::vector<Name>& levels);
  // Whether a node has a pod of lower priority: an unqueued one, or else a Workload's pod or placeholder.
  bool has_unqueued_below(std::int32_t priority) const;
  bool has_queued_below(std::int32_t priority) const;
  // Whether any node has an extended resource or, perhaps, a device.
  bool has_accelerators() const { return extended_resources_ > 0 || !devices_.inventory.classes().empty(); }
  bool has_soft_taints() const { return soft_taints_ > 0; }
  const std::set<NodeId>& nodes_with_terminating_pods() const { return with_terminating_pods_; }
  std::int32_t nodes_with_image(const Name& image) const;

  // Grows with every change, except those of a Trial that is undone.
  std::uint64_t revision() const { return revision_; }
  std::optional<std::span<const NodeId>> catch_up(NodeChangeLog::Reader& reader) {
    return change_log_.catch_up(reader);
  }
  // Visits each node that has changed since the reader last caught up, or all nodes if the log cannot tell.
  void for_each_changed(NodeChangeLog::Reader& reader, const auto& visit) {
    if (const auto changed = catch_up(reader)) {
      for (const NodeId id : *changed) visit(nodes_[id]);
    } else {
      std::ranges::for_each(nodes_, visit);
    }
  }
  // Makes the change log's readers look at the node again, although nothing on it has changed.
  void mark_changed(NodeId id) { change_log_.note(id, nodes_.size()); }

 private:
  friend class Trial;

  void charge(const api::Pod& pod, NodeInfo& node, std::int32_t pods);
  void count_features(const api::Node& node, std::int32_t nodes);
  void touch(NodeId id);
  void set_allocatable(NodeInfo& info);

  // cluster_devices.cpp
  void count_devices(const api::Pod& pod, NodeInfo& node, std::int32_t pods);
  std::vector<NodeId> nodes_of(const Pool& pool) const;
  void find_pools(NodeInfo& node);
  void add_extended_resources(NodeInfo& node);
  void plan_devices_again(NodeInfo& node);
  std::vector<NodeId> match_devices_again();

  std::vector<NodeInfo> nodes_;
  std::unordered_map<Name, NodeId> ids_;
  std::vector<NodeId> free_ids_;
  std::size_t node_count_ = 0;
  AffinityIndex affinity_;
  DeviceCache devices_{nodes_};
  std::unordered_map<api::ObjectKey, NodeId> nominations_;
  HeldPods held_;
  std::unordered_map<api::ObjectKey, std::int32_t> claim_users_;
  PlaceholdersWithClaims placeholders_with_claims_;
  std::map<std::int32_t, std::int32_t> unqueued_priorities_;
  std::map<std::int32_t, std::int32_t> queued_priorities_;
  std::list<DomainTree> domain_trees_;
  std::unordered_map<Name, std::int32_t> image_holders_;
  std::int32_t soft_taints_ = 0;
  std::int32_t extended_resources_ = 0;
  std::set<NodeId> with_terminating_pods_;
  std::uint64_t revision_ = 0;
  NodeChangeLog change_log_;
};

// Undoes its changes to the Cluster when destroyed. Until then, change the Cluster only through the innermost Trial.
class Trial {
 public:
  explicit Trial(Cluster& cluster) : cluster_(cluster), revision_(cluster.revision_) {
    cluster.change_log_.begin_trial();
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial();

  void add_pod(const api::PodPtr& pod, NodeId node);
  // Does nothing if the pod is not there.
  void remove_pod(const api::PodPtr& pod, NodeId node);

  std::size_t steps() const { return steps_.size(); }
  // Undoes all but the first `steps`.
  void rewind(std::size_t steps);

 private:
  struct Step {
    api::PodPtr pod;
    NodeId node;
    bool added;
  };

  Cluster& cluster_;
  std::uint64_t revision_;
  std::vector<Step> steps_;
};

}  // namespace berth::cache
