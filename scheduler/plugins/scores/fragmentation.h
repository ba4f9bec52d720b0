#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// The amount of a node's accelerators that a pod would waste. Less is better.
struct Waste {
  static constexpr int growth_bits = 13;
  static constexpr int unasked_bits = 3;
  static constexpr std::int32_t most_growth = (1 << (growth_bits - 1)) - 1;
  static constexpr std::int32_t most_unasked = (1 << unasked_bits) - 1;

  auto operator<=>(const Waste&) const = default;

  // How much more would be stranded. See cache::Fragmentation.
  std::int32_t growth = 0;
  // Counts the accelerators that the node has and the pod does not ask for, and twice those of which some are free. It
  // keeps CPU-only work off GPU nodes even where that would strand nothing.
  std::int32_t unasked = 0;
};

class WasteMeter {
 public:
  explicit WasteMeter(const CycleState& cycle)
      : cycle_(cycle), requests_(cache::AcceleratorRequest::all_of(cycle.pod, cycle.devices.needs())) {}

  bool applies() const { return cycle_.nodes.cluster().has_accelerators(); }
  bool asks_for_accelerators() const { return !requests_.empty(); }

  // The node must have room for the pod.
  Waste on(const NodeInfo& node) const {
    if (!applies()) return {};
    const float growth = cycle_.nodes.fragmentation().growth(node, cycle_.pod, {requests_.data(), requests_.size()});
    return {static_cast<std::int32_t>(std::lround(growth * Waste::most_growth)),
            std::min(unasked_on(node), Waste::most_unasked)};
  }

 private:
  std::int32_t unasked_on(const NodeInfo& node) const {
    std::int32_t unasked = 0;
    for (const cache::NodeResource& each : node.resources) {
      if (each.allocatable > 0 && cycle_.pod.requests.get(each.name) == 0 && api::is_extended_resource(each.name))
        unasked += each.free() > 0 ? 2 : 1;
    }
    return unasked + (node.pools.empty() || !cycle_.devices.needs().empty() ? 0 : 2);
  }

  const CycleState& cycle_;
  boost::container::small_vector<cache::AcceleratorRequest, 2> requests_;
};

}  // namespace berth::scheduler
