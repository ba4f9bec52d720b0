#include "scheduler/framework/equivalence_cache.h"

#include <algorithm>
#include <any>
#include <numeric>

namespace berth::scheduler {

namespace {

constexpr std::size_t block_size = 8;

template <typename Part>
std::span<const Part> parts_of(std::size_t block, std::span<const Part> all) {
  const std::span<const Part> rest = all.subspan(block * block_size);
  return rest.first(std::min(block_size, rest.size()));
}

std::vector<std::size_t> blocks_of(const auto& parts) {
  std::vector<std::size_t> blocks;
  for (const std::size_t part : parts) blocks.push_back(part / block_size);
  std::ranges::sort(blocks);
  blocks.erase(std::ranges::unique(blocks).begin(), blocks.end());
  return blocks;
}

}  // namespace

std::vector<std::size_t> RejectionCounts::lay_out(std::size_t nodes) {
  nodes_ = nodes;
  levels_.clear();
  for (std::size_t parts = nodes; levels_.empty() || parts > 1; parts = levels_.back().size())
    levels_.emplace_back(std::max<std::size_t>(1, (parts + block_size - 1) / block_size));
  std::vector<std::size_t> all(levels_.front().size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Diagnosis RejectionCounts::take(cache::Cluster& cluster, const LocalFilters& filters) {
  const std::span<const NodeInfo> nodes = cluster.nodes();
  const auto changed = cluster.catch_up(reader_);
  std::vector<std::size_t> stale = changed && nodes.size() == nodes_ ? blocks_of(*changed) : lay_out(nodes.size());
  for (const std::size_t block : stale) {
    Diagnosis& sum = levels_.front()[block];
    sum.clear();
    for (const NodeInfo& node : parts_of(block, nodes)) {
      if (node.node && preemption_may_help(filters.explain(node, sum))) sum.add_preemptible();
    }
  }
  for (std::size_t level = 1; level < levels_.size(); ++level) {
    stale = blocks_of(stale);
    for (const std::size_t block : stale) {
      Diagnosis& sum = levels_[level][block];
      sum.clear();
      for (const Diagnosis& part : parts_of<Diagnosis>(block, levels_[level - 1])) sum.include(part);
    }
  }
  Diagnosis whole(cluster.node_count());
  whole.include(levels_.back().front());
  return whole;
}
namespace {

// The most recently used first.
using Notebook = std::vector<std::shared_ptr<EquivalenceClass>>;

constexpr std::size_t most_shapes = 64;

// Whether the local filters and the estimates treat the two the same.
bool ranks_alike(const api::Pod& left, const api::Pod& right) {
  const api::PodRules& ours = left.rules();
  const api::PodRules& theirs = right.rules();
  return left.scored_cpu == right.scored_cpu && left.scored_memory == right.scored_memory &&
         left.requests == right.requests && left.node_name == right.node_name &&
         left.node_selector == right.node_selector && left.tolerations == right.tolerations &&
         ours.node_affinity == theirs.node_affinity && ours.preferred_nodes == theirs.preferred_nodes &&
         ours.ports == theirs.ports;
}

}  // namespace

std::shared_ptr<EquivalenceClass> notes_on(const api::PodPtr& pod, cache::NodeState& state) {
  if (!state.notes().has_value()) state.notes() = Notebook();
  auto& notebook = std::any_cast<Notebook&>(state.notes());
  auto found = std::ranges::find_if(notebook, [&](const auto& notes) { return ranks_alike(*notes->like, *pod); });
  if (found == notebook.end()) {
    if (notebook.size() == most_shapes) notebook.pop_back();
    found = notebook.insert(notebook.end(), std::make_shared<EquivalenceClass>(pod));
  }
  std::rotate(notebook.begin(), found, std::next(found));
  return notebook.front();
}

}  // namespace berth::scheduler
