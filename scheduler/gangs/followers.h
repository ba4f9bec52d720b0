#pragma once

// Pod sets that others must follow, by affinity or to a shared volume. Planned one after the other, the first takes the
// best node for itself, wherever that leaves the rest.

#include <vector>

#include "scheduler/gangs/topology_plan.h"

namespace berth::scheduler {

// Groups of pod sets that are tied to each other. One whose pods follow each other may be alone.
struct Following {
  bool is_tied() const { return !levels.empty(); }

  std::vector<PodSetGroup> groups;
  // The node labels whose value they may have to share. Empty for a group that nothing ties.
  std::vector<Name> levels;
};

// Every group is in exactly one.
std::vector<Following> followings_of(cache::NodeState& state, std::span<const PodSetGroup> groups);

// The nodes to favour, for each of a few domains that have room for every pod set of the following.
std::vector<cache::Plan> domains_for(cache::NodeState& state, const Following& following);

}  // namespace berth::scheduler
