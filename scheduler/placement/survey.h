#pragma once

#include <vector>

#include "scheduler/placement/filters.h"

namespace berth::scheduler::placement {

// Why the local filters reject the nodes that they do, for pods of one shape. It is summed up block by block, so that
// after a change only a few blocks are counted again.
class Survey {
 public:
  Diagnosis take(cache::Cluster& cluster, const LocalFilters& filters);

 private:
  // Returns all the lowest blocks.
  std::vector<std::size_t> lay_out(std::size_t nodes);

  cache::Journal::Reader reader_;
  std::size_t nodes_ = 0;
  // The first level's blocks are of nodes, and each other's of the blocks below. The last level has one.
  std::vector<std::vector<Diagnosis>> levels_;
};

}  // namespace berth::scheduler::placement
