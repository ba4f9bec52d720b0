#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// The pod's required affinity and anti-affinity, and the required anti-affinity of the existing pods.
class PodAffinityFilter {
 public:
  static constexpr FilterReason alone{"node(s) didn't match pod affinity rules", FilterReason::Preemption::CannotHelp,
                                      ClusterEvent::RoomFreed | ClusterEvent::PodAdded | ClusterEvent::AffinityChanged};
  static constexpr FilterReason repelled{"node(s) didn't match pod anti-affinity rules",
                                         FilterReason::Preemption::MayHelp,
                                         ClusterEvent::RoomFreed | ClusterEvent::AffinityChanged};
  static constexpr FilterReason shunned{"node(s) didn't satisfy existing pods anti-affinity rules",
                                        FilterReason::Preemption::MayHelp,
                                        ClusterEvent::RoomFreed | ClusterEvent::AffinityChanged};

  explicit PodAffinityFilter(const CycleState& cycle) : pod_(cycle.pod), cluster_(cycle.nodes.cluster()) {
    // An existing pod satisfies the required affinity only if it matches all the terms at once.
    std::vector<cache::PodMatcher> all;
    std::vector<Name> keys;
    for (const api::AffinityTerm& term : pod_.rules().affinity) {
      auto matcher = cache::PodMatcher::of(term, pod_);
      if (term.role == Role::Repels && matcher)
        repelling_.push_back(cluster_.topology_counts({{*matcher}, term.topology_key}));
      if (term.role != Role::Attracts) continue;
      keys.push_back(term.topology_key);
      if (matcher) all.push_back(*std::move(matcher));
    }
    is_unsatisfiable_ = all.size() < keys.size();
    if (is_unsatisfiable_) return;
    for (const Name& key : keys) attracting_.push_back(cluster_.topology_counts({all, key}));
    attracts_itself_ = std::ranges::all_of(
        all, [&](const cache::PodMatcher& matcher) { return cluster_.affinity().matches(matcher, pod_); });
  }

  FilterStatus check(const NodeInfo& node) const {
    if (is_unsatisfiable_) return &alone;
    for (const auto& counts : attracting_) {
      if (node.domain(counts->topology_key()) == nullptr || (counts->around(node) == 0 && !starts_a_group()))
        return &alone;
    }
    for (const auto& counts : repelling_) {
      if (counts->around(node) > 0) return &repelled;
    }
    for (const cache::ExistingTerm& term : existing_terms()) {
      if (term.role == Role::Repels && term.owners->around(node) > 0) return &shunned;
    }
    return passes;
  }

  // Whether the pod is the first of a group with affinity to itself: it may go anywhere, and the rest must follow.
  bool starts_a_group() const {
    return attracts_itself_ && !attracting_.empty() && std::ranges::all_of(attracting_, &cache::TopologyCounts::empty);
  }

  void watch(cache::SelectedPods& selected) const {
    for (const auto& counts : attracting_) selected.add(counts);
    for (const auto& counts : repelling_) selected.add(counts);
  }

 private:
  using Role = api::AffinityTerm::Role;

  const std::vector<cache::ExistingTerm>& existing_terms() const {
    const cache::AffinityIndex& index = cluster_.affinity();
    if (terms_version_ != index.terms_version()) {
      existing_terms_ = index.terms_selecting(pod_);
      terms_version_ = index.terms_version();
    }
    return existing_terms_;
  }

  const api::Pod& pod_;
  cache::Cluster& cluster_;
  std::vector<std::shared_ptr<const cache::TopologyCounts>> attracting_;
  std::vector<std::shared_ptr<const cache::TopologyCounts>> repelling_;
  // Set by a required affinity term without a selector, which matches no pod.
  bool is_unsatisfiable_ = false;
  bool attracts_itself_ = false;
  mutable std::vector<cache::ExistingTerm> existing_terms_;
  mutable std::uint64_t terms_version_ = 0;
};

}  // namespace berth::scheduler
