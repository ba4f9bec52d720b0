#include "cache/nodes/affinity_index.h"

#include <algorithm>
#include <limits>
#include <unordered_set>

namespace berth::cache {
namespace {

constexpr std::size_t most_cached_counts = 512;

}  // namespace

void AffinityIndex::count(const api::Pod& pod, const NodeInfo& node, std::int32_t pods) {
  if (!by_label_.empty()) {
    for (const auto& [key, value] : pod.meta.labels) {
      const auto index = by_label_.find(key);
      if (index == by_label_.end()) continue;
      PlacedPods& placed = index->second[value];
      adjust(placed, {&pod, node.id}, pods);
      if (placed.empty()) index->second.erase(value);
    }
  }
  counts_index_.for_each_candidate(pod, [&](CachedCounts& cached) {
    if (counts(*cached.query, pod, node)) cached.counts->add(node, pods);
  });
  count_terms(pod, node, pods);
}

void AffinityIndex::count_terms(const api::Pod& pod, const NodeInfo& node, std::int32_t pods) {
  for (const api::AffinityTerm& own : pod.rules().affinity) {
    auto matcher = PodMatcher::of(own, pod);
    if (!matcher) continue;
    const auto [entry, added] = terms_.try_emplace({*std::move(matcher), own.topology_key, own.role, own.weight});
    Term& term = entry->second;
    if (added) {
      term.key = &entry->first;
      term.owners = std::make_shared<TopologyCounts>(own.topology_key, 0);
      term.buckets = term_index_.insert(term.key->matcher, &term);
      ++terms_version_;
    }
    term.owners->add(node, pods);
    term.pods += pods;
    if (term.pods > 0) continue;
    term_index_.erase(term.buckets, &term);
    terms_.erase(entry);
  }
}

std::vector<ExistingTerm> AffinityIndex::terms_selecting(const api::Pod& pod) const {
  std::vector<ExistingTerm> found;
  term_index_.for_each_candidate(pod, [&](const Term& term) {
    if (matches(term.key->matcher, pod)) found.push_back({term.key->role, term.key->weight, term.owners});
  });
  return found;
}

bool AffinityIndex::matches(const PodMatcher& matcher, const api::Pod& pod) const {
  const auto found = matcher.namespace_selector ? namespaces_.find(pod.meta.key.ns) : namespaces_.end();
  return found == namespaces_.end() ? matcher.matches(pod, {}) : matcher.matches(pod, found->second);
}

bool AffinityIndex::counts(const PodQuery& query, const api::Pod& pod, const NodeInfo& node) const {
  return std::ranges::all_of(query.matchers, [&](const PodMatcher& matcher) { return matches(matcher, pod); }) &&
         (!query.scope || (!pod.meta.deleted && query.scope->includes(node)));
}

std::shared_ptr<const TopologyCounts> AffinityIndex::topology_counts(const PodQuery& query,
                                                                     std::span<const NodeInfo> nodes) {
  auto entry = counts_.find(query);
  if (entry == counts_.end()) {
    if (counts_.size() >= most_cached_counts) evict_oldest_counts();
    auto fresh = std::make_shared<TopologyCounts>(count_afresh(query, nodes));
    entry = counts_.emplace(query, CachedCounts{.counts = std::move(fresh)}).first;
    entry->second.query = &entry->first;
    entry->second.buckets = counts_index_.insert(query.matchers.front(), &entry->second);
  }
  entry->second.last_use = ++uses_;
  return entry->second.counts;
}

void AffinityIndex::evict_oldest_counts() {
  const auto oldest = std::ranges::min_element(counts_, {}, [](const auto& entry) {
    return std::pair(entry.second.counts.use_count() > 1, entry.second.last_use);
  });
  if (oldest->second.counts.use_count() > 1) return;
  counts_index_.erase(oldest->second.buckets, &oldest->second);
  counts_.erase(oldest);
}

TopologyCounts AffinityIndex::count_afresh(const PodQuery& query, std::span<const NodeInfo> nodes) {
  TopologyCounts fresh(query.topology_key, count_domains(query, nodes));
  const auto consider = [&](const api::Pod& pod, const NodeInfo& node, std::int32_t copies) {
    if (counts(query, pod, node)) fresh.add(node, copies);
  };

  // Of the labels that the query requires, scan only the pods with the rarest.
  std::optional<std::unordered_set<const PlacedPods*>> rarest;
  std::size_t fewest = std::numeric_limits<std::size_t>::max();
  for (const api::Requirement& requirement : query.matchers.front().selector.requirements) {
    if (requirement.op != api::Requirement::Operator::In) continue;
    const PodsByValue& index = pods_by(requirement.key, nodes);
    std::unordered_set<const PlacedPods*> groups;
    std::size_t size = 0;
    for (const Name& value : requirement.values) {
      const auto found = index.find(value);
      if (found != index.end() && groups.insert(&found->second).second) size += found->second.size();
    }
    if (size >= fewest) continue;
    rarest = std::move(groups);
    fewest = size;
  }

  if (rarest) {
    for (const PlacedPods* group : *rarest) {
      for (const auto& [placed, copies] : *group) consider(*placed.pod, nodes[placed.node], copies);
    }
    return fresh;
  }
  for (const NodeInfo& node : nodes) {
    for (const api::PodPtr& pod : node.pods) consider(*pod, node, 1);
  }
  return fresh;
}

std::size_t AffinityIndex::count_domains(const PodQuery& query, std::span<const NodeInfo> nodes) const {
  if (!query.scope) return 0;
  for (const auto& [other, cached] : counts_) {
    if (other.topology_key == query.topology_key && other.scope == query.scope) return cached.counts->domains();
  }
  std::unordered_set<Name> domains;
  for (const NodeInfo& node : nodes) {
    const Name* domain = node.domain(query.topology_key);
    if (domain != nullptr && query.scope->includes(node)) domains.insert(*domain);
  }
  return domains.size();
}

const AffinityIndex::PodsByValue& AffinityIndex::pods_by(const Name& key, std::span<const NodeInfo> nodes) {
  const auto [entry, added] = by_label_.try_emplace(key);
  if (!added) return entry->second;
  for (const NodeInfo& node : nodes) {
    for (const api::PodPtr& pod : node.pods) {
      if (const Name* value = pod->meta.labels.find(key)) ++entry->second[*value][{pod.get(), node.id}];
    }
  }
  return entry->second;
}

bool AffinityIndex::set_namespace(const Name& name, const api::Labels& labels) {
  const bool changed = std::exchange(namespaces_[name], labels) != labels;
  if (labels.empty()) namespaces_.erase(name);
  if (changed) forget_counts();
  return changed;
}

void AffinityIndex::forget_counts() {
  if (counts_.empty()) return;
  for (auto& [query, cached] : counts_) cached.counts->abandon();
  counts_.clear();
  counts_index_ = {};
}

}  // namespace berth::cache
