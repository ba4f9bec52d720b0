#include "scheduler/preemption/room_count.h"

#include <algorithm>
#include <utility>

#include "scheduler/framework/capacity.h"

namespace berth::scheduler {

std::int64_t RoomCount::take(cache::Cluster& cluster) {
  by_node_.resize(cluster.nodes().size());
  if (const auto changed = cluster.catch_up(reader_)) {
    for (const cache::NodeId id : *changed) recount(cluster[id]);
  } else {
    for (const cache::NodeInfo& node : cluster.nodes()) recount(node);
  }
  return total_;
}

void RoomCount::recount(const cache::NodeInfo& node) {
  std::int64_t copies = std::min<std::int64_t>(copies_as_it_is(*pod_, node), largest_pod_set);
  if (copies > 0 && !suits(*pod_, node)) copies = 0;
  total_ += copies - std::exchange(by_node_[node.id], copies);
}

}  // namespace berth::scheduler
