#include "cache/nodes/node_share.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace berth::cache {

float share_of_node(const api::Pod& pod, const NodeInfo& node, const DeviceCache& devices) {
  std::pair<bool, float> largest;
  const std::vector<DeviceCache::DeviceRef> own = devices.devices_of(pod);
  for (const auto& [pool, slot] : own) {
    const auto taken = std::ranges::count(own, pool, &DeviceCache::DeviceRef::pool);
    largest = std::max(largest, {true, static_cast<float>(taken) / static_cast<float>(pool->size())});
  }
  for (const auto& [resource, request] : pod.requests) {
    const api::Amount whole = node.resource(resource).allocatable;
    if (request == 0 || whole <= 0) continue;
    largest = std::max(largest,
                       {api::is_extended_resource(resource), static_cast<float>(request) / static_cast<float>(whole)});
  }
  return std::min(1.0F, largest.second);
}

}  // namespace berth::cache
