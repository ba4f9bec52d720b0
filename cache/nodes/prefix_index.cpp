#include "cache/nodes/prefix_index.h"

namespace berth::cache {

void PrefixIndex::record(NodeId node, Chain chain) {
  if (chain.empty()) return;
  std::vector<std::size_t>& links = links_[node];
  for (std::size_t depth = chain.size(); depth > 0; --depth) {
    const std::size_t link = chain[depth - 1];
    if (!holders_[link].insert(node).second) std::erase(links, link);
    links.push_back(link);
  }
  while (links.size() > capacity) {
    drop(node, links.front());
    links.erase(links.begin());
  }
}

void PrefixIndex::purge(NodeId node) {
  const auto entry = links_.extract(node);
  if (entry.empty()) return;
  for (const std::size_t link : entry.mapped()) drop(node, link);
}

void PrefixIndex::drop(NodeId node, std::size_t link) {
  const auto entry = holders_.find(link);
  entry->second.erase(node);
  if (entry->second.empty()) holders_.erase(entry);
}

std::size_t PrefixIndex::matched(NodeId node, Chain chain) const {
  std::size_t depth = 0;
  while (depth < chain.size() && holders(chain[depth]).contains(node)) ++depth;
  return depth;
}

const std::set<NodeId>& PrefixIndex::holders(std::size_t link) const {
  static const std::set<NodeId> none;
  const auto found = holders_.find(link);
  return found == holders_.end() ? none : found->second;
}

}  // namespace berth::cache
