#pragma once

#include <cstddef>
#include <span>
#include <unordered_map>
#include <vector>

#include "api/core/pod.h"

namespace berth::cache {

// The Workloads that led to the eviction of unqueued pods, by UID. A replacement answers for its predecessor, so a ring
// of evictions can be followed through pods. Pods are told apart only by namespace, priority and requests: a wrong
// match makes one Workload spare another for a while, and a missed one costs one more turn of the ring.
class PodCauses {
 public:
  void note(const api::Pod& victim, std::span<const api::Name> causes);
  // Lasts until the next change.
  std::span<const api::Name> of(const api::Pod& pod) const;
  // For a pod that has found a node.
  void forget(const api::Pod& pod);

 private:
  std::unordered_map<std::size_t, std::vector<api::Name>> by_lineage_;
};

}  // namespace berth::cache
