#pragma once

#include <memory>
#include <vector>

#include "config/configuration.h"
#include "scheduler/framework/filters.h"
#include "scheduler/framework/ranking.h"

namespace berth::scheduler {

// Why the local filters reject the nodes that they do, for pods of one shape. It is summed up block by block, so that
// after a change only a few blocks are counted again.
class RejectionCounts {
 public:
  Diagnosis take(cache::Cluster& cluster, const LocalFilters& filters);

 private:
  // Returns all the lowest blocks.
  std::vector<std::size_t> lay_out(std::size_t nodes);

  cache::NodeChangeLog::Reader reader_;
  std::size_t nodes_ = 0;
  // The first level's blocks are of nodes, and each other's of the blocks below. The last level has one.
  std::vector<std::vector<Diagnosis>> levels_;
};

// What has been worked out about each node for pods like one, kept so that only the nodes that change are looked at
// again. Each part is filled in when it is first used.
struct EquivalenceClass {
  api::PodPtr like;
  Ranking packing;
  Ranking spreading;
  // By how little must go before the node takes such a pod.
  Ranking nearness;
  RejectionCounts rejections;
};

// The classes of the pods that were placed most recently.
class EquivalenceCache {
 public:
  std::shared_ptr<EquivalenceClass> class_of(const api::PodPtr& pod);

 private:
  // The most recently used first.
  std::vector<std::shared_ptr<EquivalenceClass>> classes_;
};

// All that placing pods needs, as kube-scheduler's Handle gives it to plugins. It lasts while the cache lock is held.
struct Handle {
  cache::NodeState& nodes;
  EquivalenceCache& equivalence;
  const config::SchedulerOptions& config;
};

}  // namespace berth::scheduler
