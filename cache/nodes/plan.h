#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "api/core/pod.h"
#include "api/kueue/topology.h"
#include "cache/nodes/cluster_events.h"

namespace berth::cache {

// How a pod set's pods must lie in their flavor's Topology.
struct TopologyNeed {
  // Ties the pods to be planned to one of their pod set that has a node already.
  struct Anchor {
    NodeId node = 0;
    // How many topology levels the new pods must share with `node`.
    std::uint32_t depth = 0;
  };

  Name name;
  // The widest first.
  std::vector<Name> levels;
  api::TopologyRequest request;
  // The pod set's count at admission, before any pod became reclaimable.
  std::int32_t ranks = 0;
  // The topology assignment in the Workload's admission.
  api::TopologyAssignment stored;
  std::optional<Anchor> anchor;
};

// Stands for the value of a label that only a real pod can tell. No real value starts like it.
inline constexpr std::string_view guess_prefix = "?";

// How far the nodes have come that an admission check orders for a pod set.
enum class Provisioning : std::uint8_t {
  // There is no such check, or the Workload is admitted.
  None,
  // The pod set needs no room yet, and gets none.
  Requested,
  // The Workload is admitted once the pod set has all its room.
  Ordered,
};

// A pod set to be planned, or one subgroup of it: `count` pods like `pod`.
struct PodSetShape {
  // That of a subgroup is the pod set's, with a slash and a number. `pod` has the pod set's own.
  Name name;
  std::shared_ptr<const api::Pod> pod;
  std::int32_t count = 0;
  // Null unless the pod set's flavor has a Topology.
  std::shared_ptr<const TopologyNeed> topology;
  // The keys of the labels by which a real pod finds its subgroup, and whose values in `pod` may be guesses.
  std::vector<Name> subgroup_labels;
  // Nodes are added for these pods once they are seen to wait, so they may be admitted without room.
  bool autoscaled = false;
  Provisioning provisioning = Provisioning::None;
};

// A Workload ranks against unqueued pods by its least important pod, since evicting that one evicts the Workload.
inline std::int32_t lowest_priority(std::span<const PodSetShape> pod_sets) {
  std::int32_t lowest = std::numeric_limits<std::int32_t>::max();
  for (const PodSetShape& set : pod_sets) lowest = std::min(lowest, set.pod->priority);
  return lowest;
}

// When pods that did not fit are worth another try: once the nodes that have changed since have room for `missing`.
struct CapacityHint {
  api::PodPtr pod;
  std::int64_t missing = 1;
  // How many such pods need room in all.
  std::int64_t wanted = 1;
  // A change to the pods that its affinity or spread selects may help too.
  bool minds_other_pods = false;
  // The changed nodes, less those that were found to have no room for `pod`.
  boost::container::small_vector<NodeId, 4> changed;
  // The first `counted` of `changed` have room for at most `counted_room` pods, unless listed again further on.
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
  bool uses_any(std::span<const Name> nodes) const {
    return std::ranges::any_of(
        pod_sets, [&](const PodSet& set) { return std::ranges::find_first_of(set.nodes, nodes) != set.nodes.end(); });
  }

  // In the order in which the pod sets were given to the planner.
  std::vector<PodSet> pod_sets;
  // The Cluster's revision when the plan was made. The placeholders of an outdated plan are checked again.
  std::uint64_t revision = 0;
};

// For whom, and until when, work would have its nodes. Reservations go by it.
struct Tenure {
  bool operator==(const Tenure&) const = default;

  // Empty for an unqueued pod.
  Name cluster_queue;
  // Empty without a time limit.
  std::optional<Time> end;
  bool is_opportunistic = false;
};

// A Workload that holds quota, so that its pods may be bound.
struct GangSpec {
  api::ObjectKey workload;
  Name uid;
  Time reserved_at{};
  // Whether the gang gets placeholders. If not, its pods are bound one by one wherever they fit.
  bool placed = true;
  std::vector<PodSetShape> pod_sets;
  Tenure tenure;
};

}  // namespace berth::cache
