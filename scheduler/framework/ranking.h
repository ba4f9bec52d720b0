#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "cache/nodes/cluster.h"

namespace berth::scheduler {

// A rank for each node, as a tournament tree: changing one rank and finding the highest both cost O(log nodes).
class Ranking {
 public:
  // A rank of zero excludes the node.
  using Rank = std::uint64_t;

  // Ranks again the nodes that have changed since the last call.
  template <typename RankOf>
  void refresh(cache::Cluster& cluster, RankOf rank_of) {
    const std::size_t nodes = cluster.nodes().size();
    if (const auto changed = cluster.catch_up(reader_);
        !std::exchange(is_outdated_, false) && changed && nodes <= leaves_ && changed->size() <= nodes) {
      for (const cache::NodeId id : *changed) set(id, rank_of(cluster[id]));
      return;
    }
    leaves_ = std::bit_ceil(nodes);
    ranks_.assign(2 * leaves_, 0);
    for (const cache::NodeInfo& node : cluster.nodes()) ranks_[leaves_ + node.id] = rank_of(node);
    for (std::size_t at = leaves_ - 1; at > 0; --at) ranks_[at] = std::max(ranks_[2 * at], ranks_[(2 * at) + 1]);
  }

  // For ranks that rest on more than the node: has all of them made again if that has changed.
  void rest_on(std::uint64_t generation) { is_outdated_ |= std::exchange(generation_, generation) != generation; }

  void set(cache::NodeId id, Rank rank) {
    for (std::size_t at = leaves_ + id; at > 0 && ranks_[at] != rank; at /= 2) {
      ranks_[at] = rank;
      rank = std::max(rank, ranks_[at ^ 1U]);
    }
  }

  Rank operator[](cache::NodeId id) const { return ranks_[leaves_ + id]; }

  std::optional<cache::NodeId> best() const {
    if (ranks_[1] == 0) return std::nullopt;
    std::size_t at = 1;
    while (at < leaves_) at = higher_child(at);
    return node_at(at);
  }

  // The highest-ranked node above `floor` that passes `test`, or the best one found within `tries` tests.
  template <typename Test>
  std::optional<cache::NodeId> best_that(Test test, Rank floor, std::size_t tries) const {
    std::optional<cache::NodeId> found;
    const auto descend = [&](const auto& again, std::size_t at) -> void {
      if (ranks_[at] <= floor || tries == 0) return;
      if (at < leaves_) {
        const std::size_t higher = higher_child(at);
        again(again, higher);
        return again(again, higher ^ 1U);
      }
      --tries;
      if (!test(node_at(at))) return;
      found = node_at(at);
      floor = ranks_[at];
    };
    descend(descend, 1);
    return found;
  }

  // Tests the nodes with a rank above zero, in the order of their ids, until one passes.
  bool any_in_the_running(const auto& test, std::size_t at = 1) const {
    if (ranks_[at] == 0) return false;
    if (at >= leaves_) return test(node_at(at));
    return any_in_the_running(test, 2 * at) || any_in_the_running(test, (2 * at) + 1);
  }

 private:
  std::size_t higher_child(std::size_t at) const { return ranks_[2 * at] == ranks_[at] ? 2 * at : (2 * at) + 1; }
  cache::NodeId node_at(std::size_t leaf) const { return static_cast<cache::NodeId>(leaf - leaves_); }

  cache::NodeChangeLog::Reader reader_;
  std::uint64_t generation_ = 0;
  bool is_outdated_ = false;
  std::size_t leaves_ = 1;
  std::vector<Rank> ranks_ = {0, 0};
};

}  // namespace berth::scheduler
