#include "scheduler/gangs/domain_fill.h"

#include <algorithm>
#include <array>
#include <set>

#include "scheduler/framework/node_search.h"

namespace berth::scheduler {

using cache::DomainTree;

DomainFill::DomainFill(const Handle& handle, const DomainTree& tree, const cache::PodSetShape& set,
                       std::span<const Name> favoured, config::NodeScoring scoring, cache::Trial& trial)
    : cluster_(handle.nodes.cluster()),
      equivalence_(handle.equivalence),
      scoring_(scoring),
      tree_(tree),
      set_(set),
      trial_(trial),
      filters_(handle.nodes, *set.pod),
      capacity_(filters_),
      slice_(tree.levels().size() + 2, 1),
      wanted_(set.count),
      room_(tree.size()),
      favoured_(tree.size()) {
  if (scoring == config::NodeScoring::LeastFragmented && cluster_.has_accelerators()) {
    meter_.emplace(filters_.cycle_state());
    waste_.resize(tree.size());
  }
  // Narrowest layer first, so that a set that has shrunk below one slice is rounded up only to the slices within that.
  const auto& layers = set.topology->request.slices;
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    const std::int64_t size = std::clamp<std::int64_t>(layer->size, 1, wanted_);
    slice_[tree.depth_of(layer->level).value()] = size;
    wanted_ = (wanted_ + size - 1) / size * size;
  }
  for (const Name& name : favoured) {
    const NodeInfo* node = cluster_.find(name);
    Index domain = node == nullptr ? DomainTree::root : tree.leaf_of(node->id).value_or(DomainTree::root);
    for (; domain != DomainTree::root; domain = tree[domain].parent) ++favoured_[domain];
  }
}

std::int64_t DomainFill::in_whole_slices(Index domain, std::int64_t pods) const {
  return pods - (pods % slice_[tree_[domain].depth]);
}

template <typename CopiesOn>
std::int64_t DomainFill::sum_up(Index domain, const CopiesOn& copies_on) {
  if (tree_.is_node(domain)) {
    return room_[domain] = std::min<std::int64_t>(copies_on(cluster_[tree_[domain].node]), largest_pod_set);
  }
  std::int64_t sum = 0;
  const auto [first, end] = tree_[domain].children;
  for (Index child = first; child < end; ++child) sum += sum_up(child, copies_on);
  return room_[domain] = in_whole_slices(domain, sum);
}

void DomainFill::measure(Index domain) {
  domain == DomainTree::root ? measure_open_nodes()
                             : void(sum_up(domain, [this](const NodeInfo& node) { return capacity_.now(node); }));
  if (meter_) measure_waste(domain);
}

// Does the same as `sum_up` for the whole tree, but looks only at the nodes that have room. A busy cluster has few.
void DomainFill::measure_open_nodes() {
  std::ranges::fill(room_, 0);
  std::vector<Index> level;
  for (const NodeId id : NodeSearch(equivalence_, set_.pod, filters_, scoring_).open_nodes()) {
    const std::optional<Index> leaf = tree_.leaf_of(id);
    if (!leaf) continue;
    room_[*leaf] = std::min<std::int64_t>(capacity_.now(cluster_[id]), largest_pod_set);
    level.push_back(*leaf);
  }
  while (!level.empty() && level.front() != DomainTree::root) {
    std::vector<Index> parents;
    for (const Index domain : level) {
      const Index parent = tree_[domain].parent;
      if (room_[domain] > 0 && room_[parent] == 0) parents.push_back(parent);
      room_[parent] += room_[domain];
    }
    for (const Index parent : parents) room_[parent] = in_whole_slices(parent, room_[parent]);
    level = std::move(parents);
  }
}

Waste DomainFill::measure_waste(Index domain) {
  constexpr Waste none{.growth = -Waste::most_growth};
  if (room_[domain] == 0) return none;
  if (tree_.is_node(domain)) return waste_[domain] = meter_.value().on(cluster_[tree_[domain].node]);
  Waste most = none;
  const auto [first, end] = tree_[domain].children;
  for (Index child = first; child < end; ++child) {
    const Waste part = measure_waste(child);
    most = {std::max(most.growth, part.growth), std::max(most.unasked, part.unasked)};
  }
  return waste_[domain] = most;
}

DomainFill::Preference DomainFill::preference(Index domain) const {
  const Waste waste = meter_ ? waste_[domain] : Waste();
  return {meter_ && !meter_->asks_for_accelerators() && waste.unasked > 0, room_[domain], waste, domain};
}

void DomainFill::measure_if_empty() {
  sum_up(DomainTree::root, [this](const NodeInfo& node) { return capacity_.if_empty(node); });
}

std::int64_t DomainFill::gather_in(Index domain) {
  leaves_.clear();
  return place(domain, wanted_);
}

std::int64_t DomainFill::scatter() {
  leaves_.clear();
  const auto& layers = set_.topology->request.slices;
  const Name& level = layers.empty() ? tree_.levels().back() : layers.front().level;
  return share(tree_.at_depth(tree_.depth_of(level).value()), wanted_, Order::SmallestFirst);
}

std::int64_t DomainFill::place(Index domain, std::int64_t pods) {
  pods = in_whole_slices(domain, std::min(pods, room_[domain]));
  if (pods <= 0) return 0;
  const std::int64_t placed =
      tree_.is_node(domain) ? place_on_node(domain, pods) : share(tree_[domain].children, pods, Order::LargestFirst);
  const std::int64_t kept = in_whole_slices(domain, placed);
  if (kept < placed) {
    trial_.rewind(trial_.steps() - static_cast<std::size_t>(placed - kept));
    leaves_.resize(leaves_.size() - static_cast<std::size_t>(placed - kept));
    measure(domain);
  } else {
    room_[domain] -= kept;
  }
  favoured_[domain] -= std::min(kept, favoured_[domain]);
  return kept;
}

std::int64_t DomainFill::place_on_node(Index leaf, std::int64_t pods) {
  const NodeInfo& node = cluster_[tree_[leaf].node];
  std::int64_t placed = 0;
  for (; placed < pods && filters_.check(node) == passes; ++placed) {
    trial_.add_pod(set_.pod, node.id);
    leaves_.push_back(leaf);
  }
  return placed;
}

// Under a spread constraint this takes several rounds, since each opens nodes that the last one found skewed.
std::int64_t DomainFill::share(DomainTree::Range among, std::int64_t pods, Order order) {
  std::int64_t placed = 0;
  for (Index domain = among.begin; domain < among.end; ++domain) {
    placed += place(domain, std::min(favoured_[domain], pods - placed));
  }
  while (placed < pods) {
    const std::int64_t more = share_once(among, pods - placed, order);
    placed += more;
    if (more == 0 || set_.pod->rules().spread.empty()) break;
  }
  return placed;
}

std::int64_t DomainFill::share_once(DomainTree::Range among, std::int64_t pods, Order order) {
  // The domains with room, in two sets: the second has those that the pods should keep out of.
  std::array<std::set<std::tuple<std::int64_t, Waste, Index>>, 2> tiers;
  for (Index domain = among.begin; domain < among.end; ++domain) {
    const auto [is_shunned, room, waste, index] = preference(domain);
    if (room > 0) tiers.at(is_shunned ? 1 : 0).emplace(room, waste, index);
  }
  std::int64_t placed = 0;
  for (auto& open : tiers) {
    const auto first_with = [&](std::int64_t room) {
      return open.lower_bound({room, {.growth = -Waste::most_growth}, 0});
    };
    while (placed < pods && !open.empty()) {
      auto next = first_with(pods - placed);
      if (order == Order::SmallestFirst && (next == open.end() || placed > 0)) next = open.begin();
      if (next == open.end()) next = first_with(std::get<0>(*open.rbegin()));
      placed += place(std::get<Index>(open.extract(next).value()), pods - placed);
    }
  }
  return placed;
}

std::vector<NodeId> DomainFill::take_nodes() {
  std::ranges::sort(leaves_);
  std::vector<NodeId> nodes;
  for (const Index leaf : leaves_) nodes.push_back(tree_[leaf].node);
  for (; std::ssize(nodes) > set_.count; nodes.pop_back()) trial_.remove_pod(set_.pod, nodes.back());
  return nodes;
}

}  // namespace berth::scheduler
