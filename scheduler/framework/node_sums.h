#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "cache/nodes/cluster.h"

namespace berth::scheduler {

// Each resource, summed over all the nodes.
class NodeSums {
 public:
  struct Sums {
    api::Total allocatable = 0;
    // An overcommitted node counts as full.
    api::Total free = 0;
    // How many nodes have each amount free, the most first. Leaves out zero.
    std::map<api::Total, std::int32_t, std::greater<>> nodes_by_free;
  };

  // Looks again only at the nodes that have changed since the last call.
  const NameMap<Sums>& take(cache::Cluster& cluster);

 private:
  void recount(const cache::NodeInfo& node);
  void add(const std::vector<cache::NodeResource>& resources, std::int32_t sign);

  cache::NodeChangeLog::Reader reader_;
  // By node.
  std::vector<std::vector<cache::NodeResource>> counted_;
  NameMap<Sums> sums_;
};

}  // namespace berth::scheduler
