#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <unordered_map>
#include <vector>

#include "cache/nodes/topology_counts.h"

namespace berth::cache {

// Finds the few items whose matcher could accept a pod, without testing them all. Each is filed under its namespace, if
// it has just one, and under a label that it insists on, if there is any.
template <typename Item>
class MatcherIndex {
 public:
  // Where an item is filed.
  using Shelves = std::vector<std::size_t>;

  Shelves insert(const PodMatcher& matcher, Item* item) {
    Shelves shelves = emptiest_shelves(matcher);
    for (const std::size_t shelf : shelves) items_[shelf].push_back(item);
    return shelves;
  }

  void erase(const Shelves& shelves, Item* item) {
    for (const std::size_t shelf : shelves) {
      std::erase(items_[shelf], item);
      if (items_[shelf].empty()) items_.erase(shelf);
    }
  }

  template <typename Visit>
  void for_each_candidate(const api::Pod& pod, Visit visit) const {
    if (items_.empty()) return;
    const auto visit_shelf = [&](std::size_t shelf) {
      const auto found = items_.find(shelf);
      if (found == items_.end()) return;
      for (Item* item : found->second) visit(*item);
    };
    for (const std::size_t ns : {pod.meta.key.ns.hash(), any_namespace}) {
      visit_shelf(ns);
      for (const auto& [key, value] : pod.meta.labels) visit_shelf(shelf_of(ns, key, value));
    }
  }

 private:
  static constexpr std::size_t any_namespace = 1;

  static std::size_t shelf_of(std::size_t ns, const Name& key, const Name& value) {
    return mix_hash(mix_hash(ns, key.hash()), value.hash());
  }

  Shelves emptiest_shelves(const PodMatcher& matcher) const {
    const bool one_namespace = matcher.namespaces.size() == 1 && !matcher.namespace_selector;
    const std::size_t ns = one_namespace ? matcher.namespaces.front().hash() : any_namespace;
    Shelves best{ns};
    std::size_t fewest = std::numeric_limits<std::size_t>::max();
    for (const api::Requirement& requirement : matcher.selector.requirements) {
      if (requirement.op != api::Requirement::Operator::In) continue;
      Shelves shelves;
      std::size_t filed = 0;
      for (const Name& value : requirement.values) {
        const std::size_t shelf = shelf_of(ns, requirement.key, value);
        if (std::ranges::find(shelves, shelf) == shelves.end()) shelves.push_back(shelf);
        if (const auto found = items_.find(shelf); found != items_.end()) filed += found->second.size();
      }
      if (filed >= fewest) continue;
      best = std::move(shelves);
      fewest = filed;
    }
    return best;
  }

  std::unordered_map<std::size_t, std::vector<Item*>> items_;
};

}  // namespace berth::cache
