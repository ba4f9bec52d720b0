#pragma once

// How many pods of one shape a node has room for, by arithmetic: an upper bound on what the filters would pass.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "scheduler/framework/equivalence_cache.h"
#include "scheduler/framework/filters.h"

namespace berth::scheduler {

// As many pods as Kubernetes supports in a whole cluster.
inline constexpr std::int32_t largest_pod_set = 150'000;

// How many copies of the pod the node's free resources and pod slots are enough for.
std::int64_t copies_as_it_is(const api::Pod& pod, const NodeInfo& node);

// Whether the node would take the pod if no other pod were on it, leaving aside its claims.
bool suits(const api::Pod& pod, const NodeInfo& node);

// How many copies of the pod a node would take if no other pod were on it.
class EmptyCapacity {
 public:
  EmptyCapacity(cache::Cluster& cluster, const api::Pod& pod);

  // Zero for a node that does not exist.
  std::int64_t of(const NodeInfo& node) const;
  // Whether host ports or anti-affinity allow only one copy of the pod on a node.
  bool is_solitary() const { return solitary_; }
  const cache::DeviceFit& devices() const { return devices_; }

 private:
  const api::Pod& pod_;
  bool solitary_;
  cache::DeviceFit devices_;
};

class Capacity {
 public:
  explicit Capacity(const Filters& filters)
      : filters_(filters), empty_(filters.cycle_state().nodes.cluster(), filters.cycle_state().pod) {}

  // How many copies of the pod the node would take. Both are zero for a node that does not exist.
  std::int64_t now(const NodeInfo& node) const;
  std::int64_t if_empty(const NodeInfo& node) const { return empty_.of(node); }

  // Adds the reason why the node takes no more copies than `now` returns.
  void explain_when_full(const NodeInfo& node, Diagnosis& diagnosis) const;

 private:
  const Filters& filters_;
  EmptyCapacity empty_;
};

// Pods that `may_fit` treats as present or gone, although the nodes show otherwise.
struct Assumptions {
  // The pods of holds, which count as present.
  cache::Cluster::HeldPods held;
  // The pods that count as gone. May be empty.
  std::function<bool(const api::Pod&)> is_gone;
};

// Whether the hint's changed nodes may by now have room for its missing pods. Looks at no other node.
bool may_fit(cache::Cluster& cluster, cache::CapacityHint& hint, const Assumptions& assumptions);
inline bool any_may_fit(cache::Cluster& cluster, std::span<cache::CapacityHint> hints, const Assumptions& assumptions) {
  return std::ranges::any_of(hints, [&](cache::CapacityHint& hint) { return may_fit(cluster, hint, assumptions); });
}

// The pods that any of the hints minds. Call it outside any Trial.
cache::SelectedPods selected_for(std::span<const cache::CapacityHint> hints, cache::NodeState& nodes);

// Which nodes a plan should try first, while a trial has taken the `absent` pods off their nodes.
enum class Favour : std::uint8_t {
  // The room that is free even with the absent pods back, and then the room that needs the least of them gone.
  Free,
  // The room that exists only because the absent pods are gone.
  Vacated,
};
cache::Plan favoured_nodes(const Handle& handle, std::span<const cache::PodSetShape> pod_sets,
                           std::span<const cache::PodPlacement> absent, Favour favour);

// The fraction of the node that must be freed before it takes `copies` more of the pod. At most zero if they fit.
double share_in_the_way(cache::Cluster& cluster, const api::Pod& pod, const NodeInfo& node, std::int64_t copies = 1,
                        std::span<const cache::PodPlacement> absent = {});

}  // namespace berth::scheduler
