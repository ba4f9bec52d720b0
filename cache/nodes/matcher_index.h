#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "cache/nodes/topology_counts.h"

namespace berth::cache {

// Finds the few items whose matcher could accept a pod, without testing them all. An item is indexed by its matcher's
// namespace, if there is just one, and by a label that the matcher requires, if there is any.
template <typename Item>
class MatcherIndex {
 public:
  // The buckets that an item was inserted in, which `erase` needs.
  using Buckets = std::vector<std::size_t>;

  Buckets insert(const PodMatcher& matcher, Item* item) {
    Buckets buckets = emptiest_buckets(matcher);
    for (const std::size_t bucket : buckets) items_[bucket].push_back(item);
    return buckets;
  }

  void erase(const Buckets& buckets, Item* item) {
    for (const std::size_t bucket : buckets) {
      std::erase(items_[bucket], item);
      if (items_[bucket].empty()) items_.erase(bucket);
    }
  }

  template <typename Visit>
  void for_each_candidate(const api::Pod& pod, Visit visit) const {
    if (items_.empty()) return;
    const auto visit_bucket = [&](std::size_t bucket) {
      const auto found = items_.find(bucket);
      if (found == items_.end()) return;
      for (Item* item : found->second) visit(*item);
    };
    for (const std::size_t ns : {pod.meta.key.ns.hash(), any_namespace}) {
      visit_bucket(ns);
      for (const auto& [key, value] : pod.meta.labels) visit_bucket(bucket_of(ns, key, value));
    }
  }

 private:
  static constexpr std::size_t any_namespace = 1;

  static std::size_t bucket_of(std::size_t ns, const Name& key, const Name& value) {
    return mix_hash(mix_hash(ns, key.hash()), value.hash());
  }

  Buckets emptiest_buckets(const PodMatcher& matcher) const {
    const bool one_namespace = matcher.namespaces.size() == 1 && !matcher.namespace_selector;
    const std::size_t ns = one_namespace ? matcher.namespaces.front().hash() : any_namespace;
    Buckets best{ns};
    std::size_t fewest = std::numeric_limits<std::size_t>::max();
    for (const api::Requirement& requirement : matcher.selector.requirements) {
      if (requirement.op != api::Requirement::Operator::In) continue;
      Buckets buckets;
      std::size_t size = 0;
      for (const Name& value : requirement.values) {
        const std::size_t bucket = bucket_of(ns, requirement.key, value);
        if (std::ranges::find(buckets, bucket) == buckets.end()) buckets.push_back(bucket);
        if (const auto found = items_.find(bucket); found != items_.end()) size += found->second.size();
      }
      if (size >= fewest) continue;
      best = std::move(buckets);
      fewest = size;
    }
    return best;
  }

  boost::unordered_flat_map<std::size_t, std::vector<Item*>> items_;
};

}  // namespace berth::cache
