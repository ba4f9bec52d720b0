#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "scheduler/framework/equivalence_cache.h"

namespace berth::scheduler {

// Yields every node, starting with the one on which the least must be freed for the pod. Nodes that could never take
// the pod come last. The order is fixed at construction. Only one NearestNodes may exist at a time.
class NearestNodes {
 public:
  NearestNodes(const Handle& handle, const api::PodPtr& pod);
  NearestNodes(const NearestNodes&) = delete;
  NearestNodes& operator=(const NearestNodes&) = delete;
  ~NearestNodes();

  std::optional<NodeId> next();

 private:
  std::shared_ptr<EquivalenceClass> class_;
  std::vector<std::pair<NodeId, Ranking::Rank>> given_;
};

}  // namespace berth::scheduler
