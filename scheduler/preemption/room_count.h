#pragma once

#include <cstdint>
#include <vector>

#include "cache/nodes/cluster.h"

namespace berth::scheduler {

// An upper bound on how many pods of one shape the nodes have room for, which follows the changes of a Trial.
class RoomCount {
 public:
  explicit RoomCount(api::PodPtr pod) : pod_(std::move(pod)) {}

  // Looks again only at the nodes that have changed since the last call.
  std::int64_t take(cache::Cluster& cluster);

 private:
  void recount(const cache::NodeInfo& node);

  api::PodPtr pod_;
  cache::NodeChangeLog::Reader reader_;
  std::vector<std::int64_t> by_node_;
  std::int64_t total_ = 0;
};

}  // namespace berth::scheduler
