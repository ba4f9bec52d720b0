#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "api/core/pod.h"

namespace berth::cache {

// Appends to a preemption chain: the Workloads that led to an eviction, nearest last. A long chain loses its start.
void extend_chain(std::vector<Name>& chain, std::span<const Name> nearer);

// The preemption chains of evicted unqueued pods. A victim's replacement inherits its chain, so that a ring of
// evictions can be followed through pods. Pods with the same namespace, priority and requests count as one lineage: a
// wrong match makes one Workload spare another for a while, and a missed one costs one more turn of the ring.
class PodPreemptionChains {
 public:
  void note(const api::Pod& victim, std::span<const Name> chain);
  // The chain that the pod inherits. Valid until the next change to this table.
  std::span<const Name> of(const api::Pod& pod) const;
  // How long a victim's replacement must wait before it evicts a Workload. The wait grows each time that its lineage
  // wins a node by preemption and is soon evicted again.
  Duration backoff_of(const api::Pod& pod, Time now);
  // Forgets the lineage of a pod that has found a node, unless the pod preempted to get it.
  void note_bound(const api::Pod& pod, bool has_preempted);

 private:
  struct Lineage {
    std::vector<Name> chain;
    std::int32_t setbacks = 0;
    bool has_preempted = false;
    // When the latest victim had started.
    Time started;
  };

  std::unordered_map<std::size_t, Lineage> by_lineage_;
};

}  // namespace berth::cache
