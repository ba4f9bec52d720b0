#include "scheduler/preemption/room_count.h"

#include <algorithm>
#include <utility>

#include "scheduler/framework/capacity.h"

namespace berth::scheduler {

std::int64_t RoomCount::take(cache::Cluster& cluster) {
  by_node_.resize(cluster.nodes().size());
  cluster.for_each_changed(reader_, [&](const cache::NodeInfo& node) { recount(node); });
  return total_;
}

void RoomCount::recount(const cache::NodeInfo& node) {
  std::int64_t copies = std::min<std::int64_t>(copies_as_it_is(*pod_, node), largest_pod_set);
  if (copies > 0 && !suits(*pod_, node)) copies = 0;
  total_ += copies - std::exchange(by_node_[node.id], copies);
}

}  // namespace berth::scheduler
