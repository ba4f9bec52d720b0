#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cache/nodes/cluster_events.h"

namespace berth::cache {

// Lists the nodes that have changed, for readers that cache a result for each node. What a Trial changes and undoes
// costs a reader nothing, unless the reader caught up during that Trial.
class NodeChangeLog {
 public:
  // A position in the log. A new Reader has seen nothing.
  class Reader {
    friend class NodeChangeLog;

    std::uint64_t position_ = 0;
    // The last Trial during which this reader caught up, and the entries that it saw of that Trial.
    std::uint64_t trial_ = 0;
    std::vector<NodeId> tried_;
  };

  // `nodes`, the cluster's size, bounds the log: a reader further behind than that does better to look at every node.
  void note(NodeId id, std::size_t nodes);
  // Trials may nest.
  void begin_trial() { ++trials_under_way_; }
  void end_trial();

  // The nodes that changed since the reader's last call, some more than once, or nullopt if the log no longer reaches
  // back that far. The list is valid until the next call by any reader.
  std::optional<std::span<const NodeId>> catch_up(Reader& reader);

 private:
  std::vector<NodeId> lasting_;
  // The position of `lasting_.front()`.
  std::uint64_t start_ = 1;
  std::vector<NodeId> tried_;
  std::uint64_t trial_ = 1;
  int trials_under_way_ = 0;
  // Whether a reader may have seen the last entry, which then cannot also stand for a new change to the same node.
  bool was_read_ = false;
  std::vector<NodeId> answer_;
};

}  // namespace berth::cache
