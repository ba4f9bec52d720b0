#include "scheduler/gangs/rank_assignment.h"

#include <algorithm>
#include <tuple>

#include "scheduler/framework/capacity.h"

namespace berth::scheduler {

using cache::TopologyNeed;

RankAssignment::RankAssignment(cache::NodeState& state, cache::Gang& gang) : state_(state) {
  std::optional<std::vector<cache::PodPlacement>> placements;
  for (cache::GangPodSet& set : gang.pod_sets) {
    Row& row = rows_.emplace_back(&set);
    if (!set.topology || set.topology->ranks > largest_pod_set) continue;
    if (!placements) placements = state.gangs().placements_of(gang.workload);
    row.tree = &state.cluster().domains(set.topology->levels);
    lay_out(row, *placements);
  }
  for (Row& row : rows_) {
    if (row.tree != nullptr && row.set->missing() > 0) choose_vacant(row);
  }
}

std::vector<Name> RankAssignment::domain_of(const Row& row, NodeId node) const {
  return row.set->layout.values_of(state_.cluster()[node].node->meta.labels);
}

// A pod with a rank takes that slot. Placeholders and other pods take a slot that the layout has in their domain.
void RankAssignment::lay_out(Row& row, const std::vector<cache::PodPlacement>& placements) const {
  const TopologyNeed& need = *row.set->topology;
  row.slots.resize(static_cast<std::size_t>(std::max(need.ranks, row.set->count)));
  auto next = row.slots.begin();
  for (const api::TopologyAssignment::Domain& domain : row.set->layout.domains) {
    for (std::int32_t i = 0; i < domain.pods && next != row.slots.end(); ++i) (next++)->domain = domain.values;
  }

  std::multimap<std::vector<Name>, NodeId> unassigned;
  for (const auto& [pod, node] : placements) {
    if (pod->pod_set != row.set->name) continue;
    const auto rank = pod->is_template() ? std::nullopt : need.request.rank_of(pod->meta.labels, need.ranks);
    Slot* own = rank ? &row.slots[static_cast<std::size_t>(*rank)] : nullptr;
    if (own != nullptr && !own->node) {
      own->node = node;
    } else {
      unassigned.emplace(domain_of(row, node), node);
    }
  }
  for (Slot& slot : row.slots) {
    if (const auto found = unassigned.find(slot.domain); !slot.node && found != unassigned.end()) {
      slot.node = unassigned.extract(found).mapped();
    }
  }
  for (Slot& slot : row.slots) {
    if (!slot.node && !unassigned.empty()) slot.node = unassigned.extract(unassigned.begin()).mapped();
  }
}

// Finished pods leave slots empty too. Fill first the slots whose slice still runs, and whose node is no longer usable.
void RankAssignment::choose_vacant(Row& row) const {
  const auto [first, end] = row.tree->at_depth(static_cast<std::uint32_t>(row.tree->levels().size()));
  for (auto domain = first; domain < end; ++domain) {
    const NodeId node = (*row.tree)[domain].node;
    row.nodes.emplace(domain_of(row, node), node);
  }
  const Filters filters(state_, *row.set->shape);
  std::vector<std::tuple<int, bool, std::int32_t>> empty;
  for (std::int32_t rank = 0; rank < std::ssize(row.slots); ++rank) {
    const Slot& slot = row.slots[static_cast<std::size_t>(rank)];
    if (slot.node) continue;
    const auto was = row.nodes.find(slot.domain);
    const bool still_there = was != row.nodes.end() && filters.check(state_.cluster()[was->second]) == passes;
    empty.emplace_back(-static_cast<int>(tie_of(row, rank).free_layers), still_there, rank);
  }
  std::ranges::sort(empty);
  empty.resize(std::min(empty.size(), static_cast<std::size_t>(row.set->missing())));
  for (const auto& [layers, still_there, rank] : empty) row.vacant.push_back(rank);
  std::ranges::sort(row.vacant);
}

std::optional<NodeId> RankAssignment::first_taken(const Row& row, std::int64_t from, std::int64_t count) {
  for (std::int64_t rank = from; rank < std::min(from + count, std::ssize(row.slots)); ++rank) {
    const std::optional<NodeId>& node = row.slots[static_cast<std::size_t>(rank)].node;
    if (node && row.tree->leaf_of(*node)) return node;
  }
  return std::nullopt;
}

RankAssignment::Tie RankAssignment::tie_of(const Row& row, std::int32_t rank) const {
  const api::TopologyRequest& request = row.set->topology->request;
  const auto depth_of = [&](const Name& level) { return row.tree->depth_of(level).value_or(0); };
  for (std::size_t layer = request.slices.size(); layer > 0; --layer) {
    const std::int32_t size = std::max(1, request.slices[layer - 1].size);
    if (const auto node = first_taken(row, rank - (rank % size), size)) {
      return {layer, TopologyNeed::Anchor{*node, depth_of(request.slices[layer - 1].level)}};
    }
  }
  if (request.level.empty()) return {};
  const std::uint32_t depth = request.mode == api::TopologyRequest::Mode::Required ? depth_of(request.level) : 0;
  for (const Row& other : rows_) {
    const bool together = &other == &row || (other.tree == row.tree && !request.group.empty() &&
                                             other.set->topology->request.group == request.group);
    const auto node = together ? first_taken(other, 0, std::ssize(other.slots)) : std::nullopt;
    if (node) return {0, TopologyNeed::Anchor{*node, depth}};
  }
  return {};
}

void RankAssignment::add(MissingRanks& missing_ranks, const Row& row, const Tie& tie, std::vector<std::int32_t> ranks) {
  const cache::GangPodSet& set = *row.set;
  cache::PodSetShape& part = missing_ranks.pod_sets.emplace_back(set.name, set.shape, set.missing(), set.topology);
  if (row.tree != nullptr) {
    TopologyNeed need{set.topology->name, set.topology->levels, set.topology->request, 0, {}, tie.anchor};
    need.request.slices.erase(need.request.slices.begin(),
                              need.request.slices.begin() + static_cast<std::ptrdiff_t>(tie.free_layers));
    part.topology = std::make_shared<const TopologyNeed>(std::move(need));
    part.count = static_cast<std::int32_t>(ranks.size());
  }
  missing_ranks.ranks.push_back(std::move(ranks));
}

std::optional<RankAssignment::MissingRanks> RankAssignment::as_laid_out() const {
  if (std::ranges::all_of(rows_, [](const Row& row) { return row.vacant.empty(); })) return std::nullopt;
  MissingRanks missing_ranks;
  for (const Row& row : rows_) {
    if (row.tree == nullptr && row.set->missing() > 0) add(missing_ranks, row, {}, {});
    std::map<NodeId, std::vector<std::int32_t>> by_domain;
    for (const std::int32_t rank : row.vacant) {
      const auto found = row.nodes.find(row.slots[static_cast<std::size_t>(rank)].domain);
      if (found == row.nodes.end()) return std::nullopt;
      // The domain may no longer be with the anchor's, since node labels can change.
      const auto anchor = tie_of(row, rank).anchor;
      const auto above = [&](NodeId node) {
        return row.tree->ancestor(row.tree->leaf_of(node).value(), anchor->depth);
      };
      if (anchor && above(anchor->node) != above(found->second)) return std::nullopt;
      by_domain[found->second].push_back(rank);
    }
    for (auto& [node, ranks] : by_domain) {
      const TopologyNeed::Anchor anchor{node, static_cast<std::uint32_t>(row.tree->levels().size())};
      add(missing_ranks, row, {row.set->topology->request.slices.size(), anchor}, std::move(ranks));
    }
  }
  return missing_ranks;
}

RankAssignment::MissingRanks RankAssignment::beside_the_rest() const {
  MissingRanks missing_ranks;
  for (const Row& row : rows_) {
    if (row.tree == nullptr && row.set->missing() > 0) add(missing_ranks, row, {}, {});
    std::map<std::pair<std::size_t, std::optional<NodeId>>, std::pair<Tie, std::vector<std::int32_t>>> parts;
    for (const std::int32_t rank : row.vacant) {
      const Tie tie = tie_of(row, rank);
      auto& part = parts[{tie.free_layers, tie.anchor.transform([](const auto& anchor) { return anchor.node; })}];
      part.first = tie;
      part.second.push_back(rank);
    }
    for (auto& [key, part] : parts) add(missing_ranks, row, part.first, std::move(part.second));
  }
  return missing_ranks;
}

void RankAssignment::follow(const MissingRanks& missing_ranks, const cache::Plan& plan) {
  for (Row& row : rows_) {
    if (row.vacant.empty()) continue;
    for (std::size_t part = 0; part < plan.pod_sets.size(); ++part) {
      const auto& [name, nodes] = plan.pod_sets[part];
      for (std::size_t i = 0; name == row.set->name && i < nodes.size(); ++i) {
        row.slots[static_cast<std::size_t>(missing_ranks.ranks[part][i])].node = state_.cluster().find(nodes[i])->id;
      }
    }
    api::TopologyAssignment layout{.levels = row.set->layout.levels};
    for (const Slot& slot : row.slots) {
      if (slot.node || !slot.domain.empty()) layout.append(slot.node ? domain_of(row, *slot.node) : slot.domain);
    }
    row.set->layout = std::move(layout);
  }
}

std::optional<RankDomain> RankDomain::of(const cache::GangPodSet& set, const api::Pod& pod) {
  const auto rank = set.topology ? set.topology->request.rank_of(pod.meta.labels, set.topology->ranks) : std::nullopt;
  const api::TopologyAssignment::Domain* domain = rank ? set.layout.domain_of(*rank) : nullptr;
  return domain == nullptr ? std::nullopt : std::optional(RankDomain(set.layout, *domain));
}

bool RankDomain::is_on(const cache::NodeInfo& node) const {
  return std::ranges::equal(layout_->levels, domain_->values, [&](const Name& level, const Name& value) {
    const Name* own = node.domain(level);
    return own != nullptr && *own == value;
  });
}

}  // namespace berth::scheduler
