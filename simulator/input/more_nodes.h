#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "scheduler/snapshot.h"
#include "simulator/input/object.h"

namespace berth::simulator {

// A value of `--add-nodes`.
struct MoreNodes {
  // From `COUNT` or `COUNT:NODE`. Throws InputError.
  static MoreNodes parse(std::string_view text);

  // Copies the node with its DaemonSets' and static pods, its ResourceSlices and its CSINode, and adds the new nodes'
  // names to `added`. The objects stay in order. Returns what it did, such as `8 more nodes like gpu-1`.
  // Throws InputError.
  std::string add_to(std::vector<Object>& objects, std::unordered_set<Name>& added) const;

  std::int32_t count = 0;
  // Empty for the commonest sort of node, among those with devices if there are any.
  Name like;
};

// Each quota and limit of a ClusterQueue or Cohort gets the share of the `added` nodes that it has of its flavor's
// other nodes, and at most all of them.
void raise_quotas(scheduler::Snapshot& cluster, const std::unordered_set<Name>& added);

}  // namespace berth::simulator
