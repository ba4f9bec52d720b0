#include "scheduler/framework/node_sums.h"

namespace berth::scheduler {

const NameMap<NodeSums::Sums>& NodeSums::take(cache::Cluster& cluster) {
  counted_.resize(cluster.nodes().size());
  cluster.for_each_changed(reader_, [&](const cache::NodeInfo& node) { recount(node); });
  return sums_;
}

void NodeSums::recount(const cache::NodeInfo& node) {
  add(counted_[node.id], -1);
  add(counted_[node.id] = node.resources, 1);
}

void NodeSums::add(const std::vector<cache::NodeResource>& resources, std::int32_t sign) {
  for (const cache::NodeResource& each : resources) {
    Sums& sums = sums_[each.name];
    sums.allocatable += api::Total{each.allocatable} * sign;
    if (each.free() <= 0) continue;
    sums.free += each.free() * sign;
    cache::adjust(sums.nodes_by_free, each.free(), sign);
  }
}

}  // namespace berth::scheduler
