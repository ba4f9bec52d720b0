#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "api/core/pod.h"
#include "api/kueue/topology.h"
#include "cache/nodes/cluster_events.h"

namespace berth::cache {

// How a pod set's pods must lie in their flavor's Topology.
struct TopologyNeed {
  // For pods that join others which stand already.
  struct Anchor {
    NodeId node = 0;
    // How many levels they must share with it.
    std::uint32_t depth = 0;
  };

  Name name;
  // The widest first.
  std::vector<Name> levels;
  api::TopologyRequest request;
  // As it was admitted, before any pod became reclaimable.
  std::int32_t ranks = 0;
  // What the Workload's admission says.
  api::TopologyAssignment stored;
  std::optional<Anchor> anchor;
};

// So many pods like this one.
struct PodSetShape {
  Name name;
  std::shared_ptr<const api::Pod> pod;
  std::int32_t count = 0;
  // Null unless its flavor has a Topology.
  std::shared_ptr<const TopologyNeed> topology;
};

// What it would take for some pods to fit: the nodes that have changed since they did not must have room for `missing`.
struct CapacityHint {
  api::PodPtr pod;
  std::int64_t missing = 1;
  // Those of the changed nodes that had room for one when last looked at.
  std::vector<NodeId> changed;
  // The first `counted` of them have had no more room than this since, unless they stand among the rest too.
  std::size_t counted = 0;
  api::Total counted_room = 0;
};

// A node for each pod of some pod sets.
struct Plan {
  struct PodSet {
    Name name;
    // With a topology, in the order of the ranks.
    std::vector<Name> nodes;
  };

  // None for an unknown name.
  std::span<const Name> nodes_of(const Name& pod_set) const {
    const auto found = std::ranges::find(pod_sets, pod_set, &PodSet::name);
    return found == pod_sets.end() ? std::span<const Name>() : found->nodes;
  }

  // One for each that was asked for, in that order.
  std::vector<PodSet> pod_sets;
  // The state that it was made on. Room that is held from an older plan is checked again.
  std::uint64_t revision = 0;
};

// A Workload that holds quota, so that its pods may be bound.
struct GangSpec {
  api::ObjectKey workload;
  Name uid;
  Time reserved_at{};
  // Whether nodes are held for it. If not, its pods are bound as they come and where they fit.
  bool placed = true;
  std::vector<PodSetShape> pod_sets;
};

}  // namespace berth::cache
