#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "scheduler/framework/capacity.h"

namespace berth::scheduler {

// Puts one pod set's pods into a domain of its Topology, over as few of the narrower domains as possible. Arithmetic
// says where to try, and then the filters check every pod.
class DomainFill {
 public:
  using Index = cache::DomainTree::Index;

  // `set` must have a topology request that names only levels of `tree`. The pods are added to `trial`.
  DomainFill(cache::NodeState& state, const cache::DomainTree& tree, const cache::PodSetShape& set,
             std::span<const Name> favoured, cache::Trial& trial);

  // Computes `room` again for the domain and all domains below it.
  void measure(Index domain);
  void measure_if_empty();
  // The most pods that the domain could take, in whole slices.
  std::int64_t room(Index domain) const { return room_[domain]; }
  // How many of the pods could go on favoured nodes in the domain.
  std::int64_t favoured(Index domain) const { return std::min(favoured_[domain], wanted_); }
  // The set's count, rounded up to whole slices.
  std::int64_t wanted() const { return wanted_; }

  // `gather_in` and `scatter` each start afresh, place as many pods as they can, and return that number.
  std::int64_t gather_in(Index domain);
  // Fills the smallest gaps first, to leave whole domains to the Workloads that need them.
  std::int64_t scatter();
  // The chosen nodes, in the order of the ranks. Removes the pods that only rounded up the last slice.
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
  // The node of each pod that has been added to the trial.
  std::vector<Index> leaves_;
};

}  // namespace berth::scheduler
