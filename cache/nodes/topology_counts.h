#pragma once

// Counts of matching pods in each topology domain, on which inter-pod affinity and topology spread are decided.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cache/nodes/node_info.h"

namespace berth::cache {

struct PodMatcher {
  // The matcher for a term of `owner`, with a template's label keys filled in. Empty if it can match no pod.
  static std::optional<PodMatcher> of(const api::AffinityTerm& term, const api::Pod& owner);

  bool matches(const api::Pod& pod, const api::Labels& namespace_labels) const;
  std::size_t hash() const;
  bool operator==(const PodMatcher&) const = default;

  api::LabelSelector selector;
  std::vector<Name> namespaces;
  std::optional<api::LabelSelector> namespace_selector;
};

// Narrows a selector to the pods that share, or do not share, the owner's value for each key that the owner has.
void require_own_values(api::LabelSelector& selector, const std::vector<Name>& keys, api::Requirement::Operator op,
                        const api::Pod& owner);

// The nodes that take part in a spread constraint.
struct SpreadScope {
  bool includes(const NodeInfo& node) const;
  bool operator==(const SpreadScope&) const = default;

  std::vector<Name> keys;
  api::Labels node_selector;
  std::optional<api::NodeSelector> node_affinity;
  // Taints are ignored when absent.
  std::optional<std::vector<api::Toleration>> tolerations;
};

struct PodQuery {
  std::size_t hash() const;
  bool operator==(const PodQuery&) const = default;

  // A pod counts if it satisfies every matcher. Never empty.
  std::vector<PodMatcher> matchers;
  Name topology_key;
  // Set for topology spread, which also leaves terminating pods out.
  std::optional<SpreadScope> scope{};
};

class TopologyCounts {
 public:
  TopologyCounts() = default;
  // `domains` is the total number of domains, which only `minimum` needs.
  TopologyCounts(Name topology_key, std::size_t domains) : key_(std::move(topology_key)), domains_(domains) {}

  // Does nothing for a node without the key.
  void add(const NodeInfo& node, std::int32_t pods);

  // For when the counts are no longer kept current.
  void abandon() { is_abandoned_ = true; }

  const Name& topology_key() const { return key_; }
  // The count in the node's domain. Zero for a node without the key.
  std::int32_t around(const NodeInfo& node) const;
  bool empty() const { return counts_.empty(); }
  std::size_t domains() const { return domains_; }
  // The smallest count of any domain, including domains without a matching pod.
  std::int32_t minimum() const;
  // The highest that `minimum` could become if each domain got that many more pods.
  std::int64_t highest_minimum(const std::unordered_map<Name, std::int64_t>& more) const;
  std::int32_t in(const Name& domain) const;
  bool operator==(const TopologyCounts&) const = default;

 private:
  Name key_;
  std::size_t domains_ = 0;
  bool is_abandoned_ = false;
  // Both maps leave out entries of zero.
  std::unordered_map<Name, std::int32_t> counts_;
  std::map<std::int32_t, std::int32_t> domains_with_count_;
};

// Tells whether the pods that some affinity terms and spread constraints select are still where they were.
class SelectedPods {
 public:
  // `counts` must be the Cluster's own. Call it outside any Trial that this object outlives.
  void add(std::shared_ptr<const TopologyCounts> counts) { watched_.emplace_back(*counts, std::move(counts)); }
  bool empty() const { return watched_.empty(); }
  bool have_changed() const;

 private:
  std::vector<std::pair<TopologyCounts, std::shared_ptr<const TopologyCounts>>> watched_;
};

// Adds to a count, and erases one that reaches zero. Returns the new count.
template <typename Counts>
std::int32_t adjust(Counts& counts, const typename Counts::key_type& key, std::int32_t delta) {
  const auto entry = counts.try_emplace(key).first;
  const std::int32_t count = entry->second += delta;
  if (count == 0) counts.erase(entry);
  return count;
}

}  // namespace berth::cache
