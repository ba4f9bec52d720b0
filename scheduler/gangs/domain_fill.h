#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "scheduler/framework/capacity.h"
#include "scheduler/plugins/scores/fragmentation.h"

namespace berth::scheduler {

// Puts one pod set's pods into a domain of its Topology, over as few of the narrower domains as possible. Arithmetic
// says where to try, and then the filters check every pod.
class DomainFill {
 public:
  using Index = cache::DomainTree::Index;

  // `set` must have a topology request that names only levels of `tree`. The pods are added to `trial`.
  DomainFill(const Handle& handle, const cache::DomainTree& tree, const cache::PodSetShape& set,
             std::span<const Name> favoured, config::NodeScoring scoring, cache::Trial& trial);

  // Computes `room` again for the domain and all domains below it.
  void measure(Index domain);
  void measure_if_empty();
  // The most pods that the domain could take, in whole slices.
  std::int64_t room(Index domain) const { return room_[domain]; }
  // How many of the pods could go on favoured nodes in the domain.
  std::int64_t favoured(Index domain) const { return std::min(favoured_[domain], wanted_); }
  // Less is better. The tightest domain goes first, since that keeps others whole. Under LeastFragmented, pods that ask
  // for no accelerator take the domains without any before that, and among equals the least waste decides.
  using Preference = std::tuple<bool, std::int64_t, Waste, Index>;
  Preference preference(Index domain) const;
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
  void measure_open_nodes();
  Waste measure_waste(Index domain);
  std::int64_t in_whole_slices(Index domain, std::int64_t pods) const;
  std::int64_t place(Index domain, std::int64_t pods);
  std::int64_t place_on_node(Index leaf, std::int64_t pods);
  std::int64_t share(cache::DomainTree::Range among, std::int64_t pods, Order order);
  std::int64_t share_once(cache::DomainTree::Range among, std::int64_t pods, Order order);

  const cache::Cluster& cluster_;
  EquivalenceCache& equivalence_;
  config::NodeScoring scoring_;
  const cache::DomainTree& tree_;
  const cache::PodSetShape& set_;
  cache::Trial& trial_;
  Filters filters_;
  Capacity capacity_;
  // Empty unless waste counts.
  std::optional<WasteMeter> meter_;
  // By depth: what the number of pods in a domain must be a multiple of.
  std::vector<std::int64_t> slice_;
  std::int64_t wanted_ = 0;
  // By domain.
  std::vector<std::int64_t> room_;
  std::vector<std::int64_t> favoured_;
  // The most that one pod would waste on any node that has room for it.
  std::vector<Waste> waste_;
  // The node of each pod that has been added to the trial.
  std::vector<Index> leaves_;
};

}  // namespace berth::scheduler
