#pragma once

#include <compare>
#include <cstdint>
#include <vector>

namespace berth::cache {

// An index into the cluster's nodes. It is used again once its node and that node's pods are gone.
using NodeId = std::uint32_t;

// A kind of change that could let a pod fit where it did not.
enum class Change : std::uint8_t {
  // A node was added, or its labels, taints, cordon or allocatable changed.
  Node = 1U << 0U,
  // A pod went or shrank, or room that was held or nominated was given back.
  RoomFreed = 1U << 1U,
  PodAdded = 1U << 2U,
  // Affinity and spread count differently: a pod or namespace was relabelled, a pod began to terminate, a node went.
  Regrouped = 1U << 3U,
  Storage = 1U << 4U,
  // A namespace's ResourceQuota, or the pods that count towards one.
  Allowance = 1U << 5U,
};

class Changes {
 public:
  constexpr Changes() = default;
  constexpr Changes(Change change) : bits_(static_cast<std::uint8_t>(change)) {}

  constexpr bool empty() const { return bits_ == 0; }
  constexpr bool intersects(Changes other) const { return (bits_ & other.bits_) != 0; }
  constexpr Changes& operator|=(Changes other) {
    bits_ |= other.bits_;
    return *this;
  }
  constexpr Changes without(Changes other) const {
    other.bits_ = bits_ & ~other.bits_;
    return other;
  }
  constexpr auto operator<=>(const Changes&) const = default;

 private:
  std::uint8_t bits_ = 0;
};

constexpr Changes operator|(Changes left, Changes right) { return left |= right; }
constexpr Changes operator|(Change left, Change right) { return Changes(left) | right; }

// The changes that each concern one node.
inline constexpr Changes local_changes = Change::Node | Change::RoomFreed;

struct NodeNews {
  Changes changes;
  // Where the `local_changes` among them happened. A node may be listed more than once.
  std::vector<NodeId> nodes;
};

// The changes that each kind of waiter has yet to hear of.
struct News {
  // For any but the `local_changes`.
  void add(Changes changes) {
    for_workloads.changes |= changes;
    for_rooms |= changes;
    for_pods |= changes;
  }
  void add(Changes changes, NodeId node) {
    add(changes);
    if (for_workloads.nodes.empty() || for_workloads.nodes.back() != node) for_workloads.nodes.push_back(node);
  }

  NodeNews for_workloads;
  Changes for_rooms;
  Changes for_pods;
};

}  // namespace berth::cache
