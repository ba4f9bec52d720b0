#include "scheduler/framework/equivalence_cache.h"

#include <algorithm>
#include <numeric>

#include "api/core/pod_shape.h"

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

std::shared_ptr<EquivalenceClass> EquivalenceCache::class_of(const api::PodPtr& pod, const cache::DeviceFit& devices) {
  // Enough for a few shapes in each of dozens of flavors. A class takes some 50 bytes for each node.
  constexpr std::size_t most_classes = 192;
  using Need = cache::DeviceNeeds::Need;
  const auto& claims = devices.needs().unallocated;
  const auto ask_the_same = [](const Need& left, const Need& right) {
    return std::tie(left.matcher, left.name, left.is_shared) == std::tie(right.matcher, right.name, right.is_shared);
  };
  std::size_t hash = 0;
  for (const auto& [resource, amount] : pod->requests) hash = mix_hash(hash, static_cast<std::size_t>(amount));
  for (const auto& [key, value] : pod->node_selector) hash = mix_hash(hash, value.hash());
  auto found = std::ranges::find_if(classes_, [&](const auto& entry) {
    const auto& [its_hash, each] = entry;
    return its_hash == hash && api::are_alike_on_one_node(*each->like, *pod) &&
           each->has_local_devices == devices.is_local() && std::ranges::equal(each->claims, claims, ask_the_same);
  });
  if (found == classes_.end()) {
    if (classes_.size() == most_classes) classes_.pop_back();
    found = classes_.emplace(classes_.end(), hash,
                             std::make_shared<EquivalenceClass>(pod, std::vector(claims.begin(), claims.end()),
                                                                devices.is_local(), ++made_));
  }
  std::rotate(classes_.begin(), found, std::next(found));
  return classes_.front().second;
}

}  // namespace berth::scheduler
