#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "cache/nodes/node_info.h"

namespace berth::cache {

// A rank for each node, as a tournament tree: changing one rank and finding the highest both cost O(log nodes).
class RankTree {
 public:
  // Zero is for a node that is out of the running.
  using Rank = std::uint64_t;

  template <typename RankOf>
  void rebuild(std::size_t nodes, RankOf rank_of) {
    leaves_ = std::bit_ceil(nodes);
    ranks_.assign(2 * leaves_, 0);
    for (NodeId id = 0; id < nodes; ++id) ranks_[leaves_ + id] = rank_of(id);
    for (std::size_t at = leaves_ - 1; at > 0; --at) ranks_[at] = std::max(ranks_[2 * at], ranks_[(2 * at) + 1]);
  }

  void set(NodeId id, Rank rank) {
    for (std::size_t at = leaves_ + id; at > 0 && ranks_[at] != rank; at /= 2) {
      ranks_[at] = rank;
      rank = std::max(rank, ranks_[at ^ 1U]);
    }
  }

  std::size_t capacity() const { return leaves_; }
  Rank operator[](NodeId id) const { return ranks_[leaves_ + id]; }

  std::optional<NodeId> best() const {
    if (ranks_[1] == 0) return std::nullopt;
    std::size_t at = 1;
    while (at < leaves_) at = ranks_[2 * at] == ranks_[at] ? 2 * at : (2 * at) + 1;
    return static_cast<NodeId>(at - leaves_);
  }

 private:
  std::size_t leaves_ = 1;
  std::vector<Rank> ranks_ = {0, 0};
};

// What the scheduler has worked out about each node for pods like one, kept so that it need look again only at the
// nodes that change.
struct Ranking {
  api::PodPtr like;
  bool packs = false;
  // In the cluster's journal.
  std::uint64_t position = 0;
  RankTree ranks;
};

}  // namespace berth::cache
