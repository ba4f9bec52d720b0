#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "api/core/pod.h"

namespace berth::cache {

// Adds to a list of the Workloads that led to an eviction. The nearest are last, and the furthest are let go.
void extend_chain(std::vector<Name>& chain, std::span<const Name> nearer);

// The Workloads that led to the eviction of unqueued pods, by UID. A replacement answers for its predecessor, so a ring
// of evictions can be followed through pods. Pods are told apart only by namespace, priority and requests: a wrong
// match makes one Workload spare another for a while, and a missed one costs one more turn of the ring.
class PodPreemptionChains {
 public:
  void note(const api::Pod& victim, std::span<const Name> chain);
  // Lasts until the next change.
  std::span<const Name> of(const api::Pod& pod) const;
  // How long a victim's replacement is to wait before it evicts a Workload. That grows each time that its like get a
  // node back by preemption, only to be evicted again soon.
  Duration backoff_of(const api::Pod& pod, Time now);
  // For a pod that has found a node. That ends its lineage's record, unless it has preempted for it.
  void note_bound(const api::Pod& pod, bool has_preempted);

 private:
  struct Lineage {
    std::vector<Name> chain;
    std::int32_t setbacks = 0;
    bool has_preempted = false;
    // Of the latest victim.
    Time started;
  };

  std::unordered_map<std::size_t, Lineage> by_lineage_;
};

}  // namespace berth::cache
