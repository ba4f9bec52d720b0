#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "api/core/node.h"
#include "api/core/pod.h"
#include "cache/devices/matcher.h"
#include "cache/nodes/cluster_events.h"

namespace berth::cache {

// A pod or placeholder, and its node.
struct PodPlacement {
  api::PodPtr pod;
  NodeId node = 0;
};

// `placements` are sorted by node.
inline std::span<const PodPlacement> on_node(std::span<const PodPlacement> placements, NodeId node) {
  return std::ranges::equal_range(placements, node, {}, &PodPlacement::node);
}

struct NodeResource {
  Name name;
  api::Amount allocatable = 0;
  api::Total requested = 0;

  // Negative where another scheduler has overcommitted the node.
  api::Total free() const { return allocatable - requested; }
};

inline const NodeResource no_resource;

struct NodeInfo {
  // Zero of everything for a resource that the node lacks.
  const NodeResource& resource(const Name& resource) const {
    for (const NodeResource& each : resources) {
      if (each.name == resource) return each;
    }
    return no_resource;
  }
  // Adds a resource that the node lacks.
  NodeResource& amounts_of(const Name& resource) {
    const auto found = std::ranges::find(resources, resource, &NodeResource::name);
    return found == resources.end() ? resources.emplace_back(resource) : *found;
  }
  std::int64_t free_slots() const { return max_pods - std::ssize(pods) - further_slots; }
  // The node's value for a topology key, or null.
  const Name* domain(const Name& key) const { return node ? node->meta.labels.find(key) : nullptr; }
  // Whether the node has an extended resource from Dynamic Resource Allocation, and not from a device plugin.
  bool has_as_devices(const Name& extended) const {
    return !pools.empty() && resource(extended).allocatable > 0 && node->allocatable.get(extended) <= 0;
  }
  NodeDevices devices() const { return {*node, pools}; }
  // Whether a pod on it is terminating with no kubelet to confirm that, and so may stay for ever.
  bool strands(const api::Pod& pod) const { return pod.meta.deleted && node && node->is_down(); }

  NodeId id = 0;
  Name name;
  // Null while pods name a node that does not exist.
  std::shared_ptr<const api::Node> node;
  // An extended resource that the node has as devices is here too, with their number as an upper bound.
  std::vector<NodeResource> resources;
  api::Amount max_pods = 0;
  // The pod slots that made-up pods take beyond their own, when each stands for several.
  api::Amount further_slots = 0;
  api::Total scored_cpu = 0;
  api::Total scored_memory = 0;
  // Bound and assumed pods, and a template for each placeholder. In no particular order.
  std::vector<api::PodPtr> pods;
  std::vector<api::HostPort> ports;
  std::int32_t unreadable_pods = 0;
  std::int32_t terminating_pods = 0;
  // Pods that are nominated for this node, and the made-up pods of permanent holds. The sums above leave them out.
  std::vector<api::PodPtr> nominees;
  // The pools that reach the node, in the order in which they are searched.
  std::vector<Pool*> pools;
  // The Reservations that have the node, now or later.
  std::vector<Name> reservations;
};

}  // namespace berth::cache
