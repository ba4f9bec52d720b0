#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cache/nodes/cluster_events.h"

namespace berth::cache {

// Which nodes have changed, for those that keep an answer about each. What a trial changes and undoes costs nothing to
// a reader that did not look meanwhile.
class NodeChangeLog {
 public:
  // One that is new has seen nothing.
  class Reader {
    friend class NodeChangeLog;

    std::uint64_t position_ = 0;
    // The last trial that it looked into, and how far.
    std::uint64_t trial_ = 0;
    std::vector<NodeId> tried_;
  };

  // `nodes` is how many there are. A reader that is further behind than that does better to look at them all.
  void note(NodeId id, std::size_t nodes);
  // Trials may nest.
  void begin_trial() { ++trials_under_way_; }
  void end_trial();

  // The nodes that changed since the reader's last call, some more than once. Empty if that is too long ago.
  // The list lasts until anyone's next call.
  std::optional<std::span<const NodeId>> catch_up(Reader& reader);

 private:
  std::vector<NodeId> lasting_;
  // The position of the first of them.
  std::uint64_t start_ = 1;
  std::vector<NodeId> tried_;
  std::uint64_t trial_ = 1;
  int trials_under_way_ = 0;
  // If so, the last entry cannot stand for a new change to the same node.
  bool was_read_ = false;
  std::vector<NodeId> answer_;
};

}  // namespace berth::cache
