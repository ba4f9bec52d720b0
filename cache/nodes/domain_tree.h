#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cache/nodes/node_info.h"

namespace berth::cache {

// The nodes that have a label for every level of a Topology, grouped by their values. Depth 0 is the whole cluster,
// depth d is the d-th level, and below the last level are the nodes themselves.
class DomainTree {
 public:
  // Within one depth, indices follow the order of the domains' label values.
  using Index = std::uint32_t;

  struct Range {
    Index begin = 0;
    Index end = 0;
  };

  struct Domain {
    Index parent = 0;
    Range children;
    std::uint32_t depth = 0;
    // The domain's first node.
    NodeId node = 0;
  };

  static constexpr Index root = 0;

  DomainTree(std::vector<Name> levels, std::span<const NodeInfo> nodes);

  const std::vector<Name>& levels() const { return levels_; }
  std::size_t size() const { return domains_.size(); }
  const Domain& operator[](Index index) const { return domains_[index]; }
  bool is_node(Index index) const { return domains_[index].depth > levels_.size(); }
  Range at_depth(std::uint32_t depth) const { return tiers_[depth]; }
  // Empty if the Topology has no such level.
  std::optional<std::uint32_t> depth_of(const Name& level) const;
  // Empty if the node lacks the label of some level.
  std::optional<Index> leaf_of(NodeId node) const;
  // The domain at `depth` that contains `index`.
  Index ancestor(Index index, std::uint32_t depth) const;

 private:
  std::vector<Name> levels_;
  std::vector<Domain> domains_;
  std::vector<Range> tiers_;
  // By NodeId. `root` for a node that is left out.
  std::vector<Index> leaves_;
};

}  // namespace berth::cache
