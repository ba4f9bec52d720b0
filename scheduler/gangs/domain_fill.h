#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "scheduler/framework/capacity.h"

namespace berth::scheduler {

// Puts one pod set's pods into a domain of its Topology, over as few of the narrower domains as it can.
// Arithmetic says where to try, and the filters have the last word on every pod.
class DomainFill {
 public:
  using Index = cache::DomainTree::Index;

  // The set has a topology, with only levels that `tree` has. The pods go into `trial`.
  DomainFill(cache::NodeState& state, const cache::DomainTree& tree, const cache::PodSetShape& set,
             std::span<const Name> favoured, cache::Trial& trial);

  // Works out `room` anew for the domain and all below it.
  void measure(Index domain);
  void measure_if_empty();
  // The most pods that the domain could take, in whole slices.
  std::int64_t room(Index domain) const { return room_[domain]; }
  // How many of the places that the pods need are favoured ones there.
  std::int64_t favoured(Index domain) const { return std::min(favoured_[domain], wanted_); }
  // The set's count, rounded up to whole slices.
  std::int64_t wanted() const { return wanted_; }

  // Each places as many as it can, forgetting any that it placed before, and returns how many that is.
  std::int64_t gather_in(Index domain);
  // Fills the smallest gaps first, to leave whole domains to those that need them.
  std::int64_t scatter();
  // The nodes, in the order of the ranks. It takes back the pods that only rounded up the last slice.
  std::vector<NodeId> take_nodes();

  const cache::PodSetShape& set() const { return set_; }
  const Filters& filters() const { return filters_; }

 private:
  enum class Order : std::uint8_t { LargestFirst, SmallestFirst };

  template <typename CopiesOn>
  std::int64_t sum_up(Index domain, const CopiesOn& copies_on);
  std::int64_t in_whole_slices(Index domain, std::int64_t pods) const;
  std::int64_t place(Index domain, std::int64_t pods);
  std::int64_t place_on_node(Index leaf, std::int64_t pods);
  std::int64_t share(cache::DomainTree::Range among, std::int64_t pods, Order order);
  std::int64_t share_once(cache::DomainTree::Range among, std::int64_t pods, Order order);

  const cache::Cluster& cluster_;
  const cache::DomainTree& tree_;
  const cache::PodSetShape& set_;
  cache::Trial& trial_;
  Filters filters_;
  Capacity capacity_;
  // By depth: what the number of pods in a domain must be a multiple of.
  std::vector<std::int64_t> slice_;
  std::int64_t wanted_ = 0;
  // By domain.
  std::vector<std::int64_t> room_;
  std::vector<std::int64_t> favoured_;
  // One for each of its steps in the trial.
  std::vector<Index> leaves_;
};

}  // namespace berth::scheduler
