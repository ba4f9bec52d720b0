#include "scheduler/framework/nearest_nodes.h"

#include <algorithm>

#include "scheduler/framework/capacity.h"

namespace berth::scheduler {
namespace {

// Among equals, Ranking::best gives the lowest id.
Ranking::Rank nearness_of(cache::Cluster& cluster, const api::Pod& pod, const EmptyCapacity& capacity,
                          const NodeInfo& node) {
  if (!node.node) return 0;
  if (capacity.of(node) == 0) return 1;
  // On an overcommitted node the share can exceed 1.
  constexpr double widest_share = 1000;
  constexpr double steps_per_node = 1e9;
  const double share = std::clamp(share_in_the_way(cluster, pod, node), -widest_share, widest_share);
  return 2 + static_cast<Ranking::Rank>((widest_share - share) * steps_per_node);
}

}  // namespace

NearestNodes::NearestNodes(const Handle& handle, const api::PodPtr& pod) {
  cache::Cluster& cluster = handle.nodes.cluster();
  const EmptyCapacity capacity(cluster, *pod);
  class_ = handle.equivalence.class_of(pod, capacity.devices());
  class_->nearness.refresh(cluster, [&](const NodeInfo& node) { return nearness_of(cluster, *pod, capacity, node); });
}

NearestNodes::~NearestNodes() {
  for (const auto& [node, rank] : given_) class_->nearness.set(node, rank);
}

std::optional<NodeId> NearestNodes::next() {
  Ranking& ranking = class_->nearness;
  const std::optional<NodeId> node = ranking.best();
  if (!node) return std::nullopt;
  given_.emplace_back(*node, ranking[*node]);
  ranking.set(*node, 0);
  return node;
}

}  // namespace berth::scheduler
