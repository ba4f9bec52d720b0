#pragma once

#include <compare>
#include <cstdint>
#include <set>
#include <vector>

#include "base/name.h"

namespace berth::cache {

// An index into the cluster's nodes. An id is reused once its node and that node's pods are gone.
using NodeId = std::uint32_t;

// A kind of change that could let a pod fit where it did not.
enum class ClusterEvent : std::uint8_t {
  // A node was added, or its labels, taints, cordon, allocatable or devices changed.
  NodeChanged = 1U << 0U,
  // A pod was removed or shrank, or a placeholder, hold or nomination gave up its room.
  RoomFreed = 1U << 1U,
  PodAdded = 1U << 2U,
  // A pod or namespace was relabelled, a pod began to terminate, or a node was deleted.
  AffinityChanged = 1U << 3U,
  Storage = 1U << 4U,
  // A namespace's ResourceQuota changed, or the pods that count towards it did.
  ResourceQuota = 1U << 5U,
  // A native PodGroup changed.
  PodGroup = 1U << 6U,
  // A DeviceClass changed, or a ResourceClaim that pods may share.
  Claims = 1U << 7U,
};

class ClusterEvents {
 public:
  constexpr ClusterEvents() = default;
  constexpr ClusterEvents(ClusterEvent change) : bits_(static_cast<std::uint8_t>(change)) {}

  constexpr bool empty() const { return bits_ == 0; }
  constexpr std::uint8_t bits() const { return bits_; }
  constexpr bool intersects(ClusterEvents other) const { return (bits_ & other.bits_) != 0; }
  constexpr ClusterEvents& operator|=(ClusterEvents other) {
    bits_ |= other.bits_;
    return *this;
  }
  constexpr ClusterEvents without(ClusterEvents other) const {
    other.bits_ = bits_ & ~other.bits_;
    return other;
  }
  constexpr auto operator<=>(const ClusterEvents&) const = default;

 private:
  std::uint8_t bits_ = 0;
};

constexpr ClusterEvents operator|(ClusterEvents left, ClusterEvents right) { return left |= right; }
constexpr ClusterEvents operator|(ClusterEvent left, ClusterEvent right) { return ClusterEvents(left) | right; }

// The changes that each concern one node.
inline constexpr ClusterEvents node_local_events = ClusterEvent::NodeChanged | ClusterEvent::RoomFreed;

// The changes to pods, other than their leaving, that matter to affinity and spread.
inline constexpr ClusterEvents pod_events = ClusterEvent::PodAdded | ClusterEvent::AffinityChanged;

struct NodeEvents {
  // Whether one of the `awaited` events has happened, as far as they concern the namespace.
  bool includes(ClusterEvents awaited, const Name& ns) const {
    return events.intersects(awaited.without(ClusterEvent::ResourceQuota)) ||
           (awaited.intersects(ClusterEvent::ResourceQuota) && namespaces.contains(ns));
  }

  ClusterEvents events;
  // Where the `node_local_events` among them happened. A node may be listed more than once.
  std::vector<NodeId> nodes;
  // Where the ResourceQuota events happened.
  std::set<Name> namespaces;
};

// The events that pending Workloads, gangs that lack room, and unschedulable pods have yet to be checked against.
struct PendingEvents {
  // For events other than the `node_local_events`, which need the overload with a node.
  void add(ClusterEvents events) {
    for_workloads.events |= events;
    for_gangs |= events;
    for_pods |= events;
  }
  void add(ClusterEvents events, NodeId node) {
    add(events);
    if (for_workloads.nodes.empty() || for_workloads.nodes.back() != node) for_workloads.nodes.push_back(node);
  }
  void add_for_resource_quota(const Name& ns) {
    add(ClusterEvent::ResourceQuota);
    for_workloads.namespaces.insert(ns);
  }

  NodeEvents for_workloads;
  ClusterEvents for_gangs;
  ClusterEvents for_pods;
};

}  // namespace berth::cache
