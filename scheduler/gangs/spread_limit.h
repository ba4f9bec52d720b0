#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <unordered_set>

#include "scheduler/framework/filters.h"

namespace berth::scheduler {

// How many copies of a pod its tightest spread constraint allows, by arithmetic: the domain with the least room caps
// all the others.
class SpreadLimit {
 public:
  // `nodes` are those that may have room for the pod.
  SpreadLimit(const Filters& filters, std::span<const NodeId> nodes);

  std::int64_t most() const { return most_; }
  // Whether the node has room, in a domain that the constraint keeps from being filled.
  bool leaves_room_on(const NodeInfo& node) const { return unfilled_.contains(node.id); }

 private:
  std::int64_t most_ = std::numeric_limits<std::int64_t>::max();
  std::unordered_set<NodeId> unfilled_;
};

}  // namespace berth::scheduler
