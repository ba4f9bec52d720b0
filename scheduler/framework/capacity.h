#pragma once

// How many pods of one shape a node has room for, by arithmetic. Never fewer than would pass the filters one by one.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "scheduler/framework/equivalence_cache.h"
#include "scheduler/framework/filters.h"

namespace berth::scheduler {

// As many pods as Kubernetes supports in a whole cluster.
inline constexpr std::int32_t largest_pod_set = 150'000;

// Whether the node would have the pod if no other pod were on it.
bool suits(const api::Pod& pod, const NodeInfo& node);

// How many of the pod a node would take if no other pod were on it.
class EmptyCapacity {
 public:
  EmptyCapacity(cache::Cluster& cluster, const api::Pod& pod);

  // Zero for a node that does not exist.
  std::int64_t of(const NodeInfo& node) const;
  // Whether ports or anti-affinity keep the pod from sharing a node with its like.
  bool is_solitary() const { return solitary_; }

 private:
  const api::Pod& pod_;
  bool solitary_;
};

class Capacity {
 public:
  explicit Capacity(const Filters& filters)
      : filters_(filters), empty_(filters.cycle_state().nodes.cluster(), filters.cycle_state().pod) {}

  // Both are zero for a node that does not exist.
  std::int64_t now(const NodeInfo& node) const;
  std::int64_t if_empty(const NodeInfo& node) const { return empty_.of(node); }

  // Why the node takes no more once it has `now` of them.
  void explain_when_full(const NodeInfo& node, Diagnosis& diagnosis) const;

 private:
  const Filters& filters_;
  EmptyCapacity empty_;
};

// What a wish is held against, besides the pods on the nodes.
struct Assumptions {
  // Each list is sorted by node.
  std::vector<std::span<const cache::PodPlacement>> held;
  // The pods that count as gone. May be empty.
  std::function<bool(const api::Pod&)> is_gone;
};

// Whether the nodes that have changed may by now have room for the missing pods. It costs nothing for the other nodes.
bool may_fit(const cache::Cluster& cluster, cache::CapacityHint& hint, const Assumptions& assumptions);

// Which places a plan should try first, while the `absent` are off their nodes in a trial.
enum class Favour : std::uint8_t {
  // Those that are free even with them back, and then those that need the least of them to go.
  Free,
  // Those that only their going makes.
  Vacated,
};
cache::Plan favoured_places(const Handle& handle, std::span<const cache::PodSetShape> pod_sets,
                            std::span<const cache::PodPlacement> absent, Favour favour);

// The share of the node that must be given up before it takes `copies` more of the pod. Not above zero if none.
double share_in_the_way(const api::Pod& pod, const NodeInfo& node, std::int64_t copies = 1,
                        std::span<const cache::PodPlacement> absent = {});

}  // namespace berth::scheduler
