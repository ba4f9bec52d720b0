#pragma once

#include <array>
#include <memory>
#include <vector>

#include "api/core/pod_shape.h"
#include "config/configuration.h"
#include "scheduler/framework/filters.h"
#include "scheduler/framework/node_sums.h"
#include "scheduler/framework/ranking.h"
#include "scheduler/framework/shortages.h"

namespace berth::scheduler {

// Counts why the local filters reject nodes, for pods of one shape. The counts are summed in a tree of blocks, so that
// after a change only a few blocks are counted again.
class RejectionCounts {
 public:
  Diagnosis take(cache::Cluster& cluster, const LocalFilters& filters);

 private:
  // Builds an empty tree, and returns the indices of all its lowest blocks.
  std::vector<std::size_t> lay_out(std::size_t nodes);

  cache::NodeChangeLog::Reader reader_;
  std::size_t nodes_ = 0;
  // A block of the first level sums nodes, and any other sums the blocks below it. The last level has one block.
  std::vector<std::vector<Diagnosis>> levels_;
};

// The results for each node that are shared by all pods equivalent to `like`, so that only changed nodes are looked at
// again. Each member is filled in when it is first used.
struct EquivalenceClass {
  api::PodPtr like;
  // The claims of `like` that were to be allocated, and whether each node could judge them alone.
  std::vector<cache::DeviceNeeds::Need> claims;
  bool has_local_devices = true;
  // No other class has had it.
  std::uint64_t serial = 0;
  // By config::NodeScoring.
  std::array<Ranking, 3> by_score;
  // Ranks highest the node on which the least must be freed for such a pod.
  Ranking nearness;
  RejectionCounts rejections;
  Shortages shortages;
  // Empty nodes are known to hold so many such pods, as of that count of changes to the nodes.
  std::int64_t fit_if_empty = 0;
  std::uint64_t node_changes = 0;
};

// The classes of the pods that were placed most recently.
class EquivalenceCache {
 public:
  std::shared_ptr<EquivalenceClass> class_of(const api::PodPtr& pod, const cache::DeviceFit& devices);
  // The nodes' sums, which hold for pods of any shape.
  const NameMap<NodeSums::Sums>& node_sums(cache::Cluster& cluster) { return sums_.take(cluster); }

 private:
  NodeSums sums_;
  // The most recently used first, each after a hash that tells most classes apart.
  std::vector<std::pair<std::size_t, std::shared_ptr<EquivalenceClass>>> classes_;
  std::uint64_t made_ = 0;
};

// Where Reservations let some work go.
struct ReservedNodes {
  api::ReservationRule allowed;
  // Narrower, and tried first: its own queue's nodes, and none that it would be evicted from. Empty if no narrower.
  api::ReservationRule preferred;
};

// The pod as it must be judged. One that belongs to its node is due there whatever is reserved.
inline api::PodPtr obeying_reservations(const api::PodPtr& pod, const ReservedNodes& reserved) {
  return api::is_part_of_a_node(pod->meta.controller) ? pod : api::obeying(pod, reserved.allowed);
}

// All that placing pods needs, like kube-scheduler's Handle. Valid only while the cache lock is held.
struct Handle {
  cache::NodeState& nodes;
  EquivalenceCache& equivalence;
  const config::SchedulerOptions& config;
  // For the work that is being placed.
  ReservedNodes reserved{};
};

}  // namespace berth::scheduler
