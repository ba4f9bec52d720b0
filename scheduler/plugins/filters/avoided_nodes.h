#pragma once

#include <algorithm>
#include <span>

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// See cache::NodeFailures.
class AvoidedNodeFilter {
 public:
  static constexpr FilterReason avoided{"node(s) lately failed its pods"};

  explicit AvoidedNodeFilter(const api::Pod& pod) : nodes_(pod.rules().avoided_nodes) {}

  FilterStatus check(const NodeInfo& node) const {
    return std::ranges::find(nodes_, node.name) == nodes_.end() ? passes : &avoided;
  }

 private:
  std::span<const Name> nodes_;
};

}  // namespace berth::scheduler
