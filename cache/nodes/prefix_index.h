#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "cache/nodes/node_info.h"

namespace berth::cache {

// Which nodes lately ran pods with which prefixes: a guess at what their disks still hold. A Chain is
// api::PodRules::prefix, with one link for each segment of the prefix.
class PrefixIndex {
 public:
  using Chain = std::span<const std::size_t>;
  // Links kept for each node. The least recently used is dropped first, and a chain's tail before its head.
  static constexpr std::size_t capacity = 128;

  void record(NodeId node, Chain chain);
  void purge(NodeId node);

  // How many leading segments the node has.
  std::size_t matched(NodeId node, Chain chain) const;
  const std::set<NodeId>& holders(std::size_t link) const;

 private:
  void drop(NodeId node, std::size_t link);

  // The most recent last.
  std::unordered_map<NodeId, std::vector<std::size_t>> links_;
  std::unordered_map<std::size_t, std::set<NodeId>> holders_;
};

}  // namespace berth::cache
