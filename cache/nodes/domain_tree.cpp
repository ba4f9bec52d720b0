#include "cache/nodes/domain_tree.h"

#include <algorithm>
#include <string_view>

namespace berth::cache {
namespace {

// A node, and its label value for the level that is being built.
struct Member {
  NodeId node = 0;
  std::string_view value;
};

}  // namespace

// Each domain sorts its own nodes by one label, which costs far less than one sort of all nodes by all levels.
DomainTree::DomainTree(std::vector<Name> levels, std::span<const NodeInfo> nodes)
    : levels_(std::move(levels)), domains_(1), tiers_{{root, root + 1}}, leaves_(nodes.size(), root) {
  // Each node's label values and then its name, read in one pass since every node costs several CPU cache misses.
  const std::size_t width = levels_.size() + 1;
  std::vector<std::string_view> values(nodes.size() * width);
  std::vector<Member> members;
  for (const NodeInfo& node : nodes) {
    std::size_t at = node.id * width;
    const auto read_label = [&](const Name& level) {
      const Name* value = node.domain(level);
      if (value != nullptr) values[at++] = value->str();
      return value != nullptr;
    };
    if (!node.node || !std::ranges::all_of(levels_, read_label)) continue;
    values[at] = node.name.str();
    members.push_back({.node = node.id});
  }
  std::vector<std::span<Member>> members_of{members};
  const auto next = [this] { return static_cast<Index>(domains_.size()); };
  for (std::uint32_t depth = 1; depth <= width; ++depth) {
    for (Member& member : members) member.value = values[(member.node * width) + depth - 1];
    const Index first = next();
    for (Index parent = tiers_.back().begin; parent < tiers_.back().end; ++parent) {
      std::span<Member> rest = members_of[parent];
      std::ranges::sort(rest, {}, &Member::value);
      domains_[parent].children.begin = next();
      while (!rest.empty()) {
        const auto other =
            std::ranges::find_if(rest, [&](const Member& member) { return member.value != rest.front().value; });
        members_of.emplace_back(rest.begin(), other);
        domains_.push_back({.parent = parent, .depth = depth, .node = rest.front().node});
        rest = {other, rest.end()};
      }
      domains_[parent].children.end = next();
    }
    tiers_.push_back({first, next()});
  }
  for (Index leaf = tiers_.back().begin; leaf < tiers_.back().end; ++leaf) leaves_[domains_[leaf].node] = leaf;
  for (Index above = members.empty() ? root : tiers_.back().begin; above-- > root;) {
    domains_[above].node = domains_[domains_[above].children.begin].node;
  }
}

std::optional<std::uint32_t> DomainTree::depth_of(const Name& level) const {
  const auto found = std::ranges::find(levels_, level);
  if (found == levels_.end()) return std::nullopt;
  return static_cast<std::uint32_t>(found - levels_.begin()) + 1;
}

std::optional<DomainTree::Index> DomainTree::leaf_of(NodeId node) const {
  return node < leaves_.size() && leaves_[node] != root ? std::optional(leaves_[node]) : std::nullopt;
}

DomainTree::Index DomainTree::ancestor(Index index, std::uint32_t depth) const {
  while (domains_[index].depth > depth) index = domains_[index].parent;
  return index;
}

}  // namespace berth::cache
