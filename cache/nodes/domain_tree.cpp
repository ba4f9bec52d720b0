#include "cache/nodes/domain_tree.h"

#include <algorithm>

namespace berth::cache {
namespace {

// A node's value for each level, and then its name.
struct Address {
  std::vector<api::Name> path;
  NodeId node = 0;
  // The domain that it is in, at the depth that has been reached.
  DomainTree::Index domain = DomainTree::root;
};

std::vector<Address> sorted_addresses(const std::vector<api::Name>& levels, std::span<const NodeInfo> nodes) {
  std::vector<Address> addresses;
  for (const NodeInfo& node : nodes) {
    const auto is_labelled = [&](const api::Name& level) { return node.domain(level) != nullptr; };
    if (!node.node || !std::ranges::all_of(levels, is_labelled)) continue;
    Address& address = addresses.emplace_back(Address{.node = node.id});
    address.path.reserve(levels.size() + 1);
    for (const api::Name& level : levels) address.path.push_back(*node.domain(level));
    address.path.push_back(node.name);
  }
  std::ranges::sort(addresses, {}, &Address::path);
  return addresses;
}

}  // namespace

DomainTree::DomainTree(std::vector<api::Name> levels, std::span<const NodeInfo> nodes)
    : levels_(std::move(levels)), domains_(1), tiers_{{root, root + 1}}, leaves_(nodes.size(), root) {
  std::vector<Address> addresses = sorted_addresses(levels_, nodes);
  const auto next = [this] { return static_cast<Index>(domains_.size()); };
  for (std::uint32_t depth = 1; depth <= levels_.size() + 1; ++depth) {
    const Index first = next();
    const api::Name* last_value = nullptr;
    for (Address& address : addresses) {
      const api::Name& value = address.path[depth - 1];
      const bool same_parent = last_value != nullptr && domains_.back().parent == address.domain;
      if (!same_parent) domains_[address.domain].children.begin = next();
      if (!same_parent || value != *last_value) {
        domains_.push_back({.parent = address.domain, .depth = depth, .node = address.node});
        domains_[address.domain].children.end = next();
      }
      last_value = &value;
      address.domain = next() - 1;
    }
    tiers_.push_back({first, next()});
  }
  for (const Address& address : addresses) leaves_[address.node] = address.domain;
}

std::optional<std::uint32_t> DomainTree::depth_of(const api::Name& level) const {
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
