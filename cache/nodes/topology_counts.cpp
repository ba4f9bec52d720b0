#include "cache/nodes/topology_counts.h"

#include <algorithm>
#include <limits>

namespace berth::cache {

using Operator = api::Requirement::Operator;

void require_own_values(api::LabelSelector& selector, const std::vector<Name>& keys, Operator op,
                        const api::Pod& owner) {
  for (const Name& key : keys) {
    if (const Name* value = owner.meta.labels.find(key)) selector.requirements.push_back({key, op, {*value}});
  }
}

std::optional<PodMatcher> PodMatcher::of(const api::AffinityTerm& term, const api::Pod& owner) {
  if (!term.selector) return std::nullopt;
  PodMatcher matcher{*term.selector, term.namespaces, term.namespace_selector};
  if (term.namespaces.empty() && !term.namespace_selector) matcher.namespaces = {owner.meta.key.ns};
  require_own_values(matcher.selector, term.match_label_keys, Operator::In, owner);
  require_own_values(matcher.selector, term.mismatch_label_keys, Operator::NotIn, owner);
  return matcher;
}

bool PodMatcher::matches(const api::Pod& pod, const api::Labels& namespace_labels) const {
  const bool in_namespace = std::ranges::find(namespaces, pod.meta.key.ns) != namespaces.end() ||
                            (namespace_selector && namespace_selector->matches(namespace_labels));
  return in_namespace && selector.matches(pod.meta.labels);
}

std::size_t PodMatcher::hash() const {
  std::size_t hash = 0;
  for (const Name& name : namespaces) hash = mix_hash(hash, name.hash());
  for (const api::Requirement& requirement : selector.requirements) {
    hash = mix_hash(hash, requirement.key.hash());
    for (const Name& value : requirement.values) hash = mix_hash(hash, value.hash());
  }
  return hash;
}

bool SpreadScope::includes(const NodeInfo& node) const {
  if (!node.node) return false;
  const api::Labels& labels = node.node->meta.labels;
  return std::ranges::all_of(keys, [&](const Name& key) { return labels.contains(key); }) &&
         api::has_all(labels, node_selector) && (!node_affinity || node_affinity->matches(node.name, labels)) &&
         (!tolerations || api::first_repelling(node.node->taints, *tolerations) == nullptr);
}

std::size_t PodQuery::hash() const {
  std::size_t hash = topology_key.hash();
  for (const PodMatcher& matcher : matchers) hash = mix_hash(hash, matcher.hash());
  return hash;
}

void TopologyCounts::add(const NodeInfo& node, std::int32_t pods) {
  const Name* domain = node.domain(key_);
  if (domain == nullptr) return;
  const std::int32_t count = adjust(counts_, *domain, pods);
  if (domains_ == 0) return;
  if (count != 0) adjust(domains_with_count_, count, 1);
  if (count != pods) adjust(domains_with_count_, count - pods, -1);
}

std::int32_t TopologyCounts::around(const NodeInfo& node) const {
  const Name* domain = empty() ? nullptr : node.domain(key_);
  return domain == nullptr ? 0 : in(*domain);
}

std::int32_t TopologyCounts::in(const Name& domain) const {
  const auto found = counts_.find(domain);
  return found == counts_.end() ? 0 : found->second;
}

std::int32_t TopologyCounts::minimum() const {
  return counts_.size() < domains_ || domains_with_count_.empty() ? 0 : domains_with_count_.begin()->first;
}

std::int64_t TopologyCounts::highest_minimum(const std::unordered_map<Name, std::int64_t>& more) const {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::size_t occupied = more.size();
  for (const auto& [domain, pods] : more) least = std::min(least, in(domain) + pods);
  for (const auto& [domain, count] : counts_) {
    if (more.contains(domain)) continue;
    least = std::min<std::int64_t>(least, count);
    ++occupied;
  }
  return occupied == 0 || occupied < domains_ ? 0 : least;
}

bool SelectedPods::have_changed() const {
  return std::ranges::any_of(watched_, [](const auto& each) { return each.first != *each.second; });
}

}  // namespace berth::cache
