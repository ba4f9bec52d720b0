#pragma once

#include <cstdint>
#include <vector>

#include "scheduler/framework/equivalence_cache.h"

namespace berth::scheduler {

// Stands for many pods that are nearly alike. It fits on every node that one of them fits on, since its requests are
// rounded down and only the local filters judge it.
class RelaxedPod {
 public:
  RelaxedPod(const Handle& handle, api::PodPtr pod);

  const api::PodPtr& pod() const { return pod_; }
  // Equal only for relaxed pods that fit on the same nodes, and may evict the same pods.
  std::size_t key() const { return key_; }
  // The nodes that pass. Searching by the `scoring` that such pods are placed by saves a ranking of its own.
  std::vector<cache::NodeId> open_nodes(config::NodeScoring scoring) const;

 private:
  cache::NodeState& nodes_;
  EquivalenceCache& equivalence_;
  api::PodPtr pod_;
  std::size_t key_ = 0;
};

}  // namespace berth::scheduler
