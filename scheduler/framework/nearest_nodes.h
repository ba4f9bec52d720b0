#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "scheduler/framework/equivalence_cache.h"

namespace berth::scheduler {

// Every node in turn, from the one where least must go for the pod to fit. Those that could never take it come last.
// The order is that of the moment when it was made. Only one exists at a time.
class NearestNodes {
 public:
  NearestNodes(const Handle& handle, const api::PodPtr& pod);
  NearestNodes(const NearestNodes&) = delete;
  NearestNodes& operator=(const NearestNodes&) = delete;
  ~NearestNodes();

  // Empty when there is none left.
  std::optional<NodeId> next();

 private:
  std::shared_ptr<EquivalenceClass> class_;
  std::vector<std::pair<NodeId, Ranking::Rank>> given_;
};

}  // namespace berth::scheduler
