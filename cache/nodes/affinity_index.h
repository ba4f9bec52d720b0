#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cache/nodes/matcher_index.h"
#include "cache/nodes/topology_counts.h"

namespace berth::cache {

// An affinity term that pods on nodes have, and where those pods are.
struct ExistingTerm {
  api::AffinityTerm::Role role;
  std::int32_t weight;
  std::shared_ptr<const TopologyCounts> owners;
};

// The state behind inter-pod affinity and topology spread. Each TopologyCounts is computed once and then adjusted as
// pods come and go, so the cost of placing a pod does not depend on how many are placed already.
class AffinityIndex {
 public:
  // `pods` is 1 for a pod that is added, and -1 for one that is removed.
  void count(const api::Pod& pod, const NodeInfo& node, std::int32_t pods);

  // The returned counts stay current while the caller keeps them, unless a node or a namespace changes.
  std::shared_ptr<const TopologyCounts> topology_counts(const PodQuery& query, std::span<const NodeInfo> nodes);
  // The terms of pods on nodes that select `pod`.
  std::vector<ExistingTerm> terms_selecting(const api::Pod& pod) const;
  // Changes when a term is added that no pod had. Until then, an answer of `terms_selecting` stays complete.
  std::uint64_t terms_version() const { return terms_version_; }

  bool matches(const PodMatcher& matcher, const api::Pod& pod) const;
  // Returns whether the labels changed. Empty labels remove the namespace.
  bool set_namespace(const Name& name, const api::Labels& labels);
  // Drops the cached counts, which a change to the nodes' domains makes wrong.
  void forget_counts();

 private:
  struct Hash {
    template <typename Key>
    std::size_t operator()(const Key& key) const {
      return key.hash();
    }
  };
  struct CachedCounts {
    const PodQuery* query = nullptr;
    std::shared_ptr<TopologyCounts> counts;
    std::vector<std::size_t> buckets;
    std::uint64_t last_use = 0;
  };
  struct TermKey {
    std::size_t hash() const { return mix_hash(matcher.hash(), topology_key.hash()); }
    bool operator==(const TermKey&) const = default;

    PodMatcher matcher;
    Name topology_key;
    api::AffinityTerm::Role role;
    std::int32_t weight;
  };
  struct Term {
    const TermKey* key = nullptr;
    std::shared_ptr<TopologyCounts> owners;
    std::vector<std::size_t> buckets;
    std::int32_t pods = 0;
  };
  // Counted, since a template is on a node once for each of its placeholders there.
  struct PlacedPod {
    std::size_t hash() const { return mix_hash(std::hash<const api::Pod*>{}(pod), node); }
    bool operator==(const PlacedPod&) const = default;

    const api::Pod* pod;
    NodeId node;
  };
  using PlacedPods = std::unordered_map<PlacedPod, std::int32_t, Hash>;
  using PodsByValue = std::unordered_map<Name, PlacedPods>;

  bool counts(const PodQuery& query, const api::Pod& pod, const NodeInfo& node) const;
  void count_terms(const api::Pod& pod, const NodeInfo& node, std::int32_t pods);
  TopologyCounts count_afresh(const PodQuery& query, std::span<const NodeInfo> nodes);
  std::size_t count_domains(const PodQuery& query, std::span<const NodeInfo> nodes) const;
  const PodsByValue& pods_by(const Name& key, std::span<const NodeInfo> nodes);
  void evict_oldest_counts();

  std::unordered_map<Name, api::Labels> namespaces_;
  // Pods by label key and value, but only for the keys that some query has selected on.
  std::unordered_map<Name, PodsByValue> by_label_;
  std::unordered_map<PodQuery, CachedCounts, Hash> counts_;
  MatcherIndex<CachedCounts> counts_index_;
  std::uint64_t uses_ = 0;
  std::unordered_map<TermKey, Term, Hash> terms_;
  MatcherIndex<Term> term_index_;
  std::uint64_t terms_version_ = 0;
};

}  // namespace berth::cache
