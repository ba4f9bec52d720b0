#pragma once

#include <cstdint>
#include <vector>

#include "cache/nodes/cluster.h"

namespace berth::scheduler {

// The resources that limit how many pods of one shape some node takes, where that is fewer than if it were empty.
class Shortages {
 public:
  // Looks again only at the nodes that have changed since the last call, which must have been for a pod alike.
  std::vector<Name> take(cache::Cluster& cluster, const api::Pod& pod);

 private:
  // A mask with a bit for each of the pod's requests. Requests past the last bit share that bit.
  using Requests = std::uint32_t;

  void set(cache::NodeId node, Requests limiting);

  cache::NodeChangeLog::Reader reader_;
  std::vector<Requests> by_node_;
  // By bit.
  std::vector<std::int32_t> nodes_limited_;
};

}  // namespace berth::scheduler
