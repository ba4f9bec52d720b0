#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "cache/nodes/scheduler_cache.h"

namespace berth::scheduler {

// Which of a gang's ranks have a pod or a placeholder, and the pod sets to plan for the other ranks.
class RankAssignment {
 public:
  struct MissingRanks {
    // One pod set may be asked for in several parts.
    std::vector<cache::PodSetShape> pod_sets;
    // For each of `pod_sets`, the ranks that its pods will have. Empty without a topology.
    std::vector<std::vector<std::int32_t>> ranks;
  };

  RankAssignment(cache::NodeState& state, cache::Gang& gang);

  // The missing ranks, in the very domains that the layout names. Empty without a layout, or if a domain is gone.
  std::optional<MissingRanks> as_laid_out() const;
  // The missing ranks, wherever the topology allows and as near as possible to the pods that have nodes.
  MissingRanks beside_the_rest() const;
  // Rewrites the gang's layouts to match a plan for some or all of `missing_ranks`.
  void follow(const MissingRanks& missing_ranks, const cache::Plan& plan);

 private:
  struct Slot {
    std::vector<Name> domain;
    // Empty while the rank has neither a pod nor a placeholder.
    std::optional<cache::NodeId> node;
  };

  // One pod set's slots, by rank.
  struct Row {
    cache::GangPodSet* set = nullptr;
    // Null for a set without a topology.
    const cache::DomainTree* tree = nullptr;
    std::vector<Slot> slots;
    // A node in each of the domains that a layout can name.
    std::map<std::vector<Name>, cache::NodeId> nodes;
    // The ranks that are to be planned.
    std::vector<std::int32_t> vacant;
  };

  // How the ranks that have nodes constrain a missing rank.
  struct Tie {
    // The index of the first layer of slices that the anchor does not settle.
    std::size_t free_layers = 0;
    std::optional<cache::TopologyNeed::Anchor> anchor;
  };

  void lay_out(Row& row, const std::vector<cache::PodPlacement>& placements) const;
  void choose_vacant(Row& row) const;
  Tie tie_of(const Row& row, std::int32_t rank) const;
  static std::optional<cache::NodeId> first_taken(const Row& row, std::int64_t from, std::int64_t count);
  static void add(MissingRanks& missing_ranks, const Row& row, const Tie& tie, std::vector<std::int32_t> ranks);
  std::vector<Name> domain_of(const Row& row, cache::NodeId node) const;

  cache::NodeState& state_;
  std::vector<Row> rows_;
};

// The domain that the layout gives a pod's rank. `of` is empty if the pod has no rank, or its set no topology.
class RankDomain {
 public:
  static std::optional<RankDomain> of(const cache::GangPodSet& set, const api::Pod& pod);
  bool is_on(const cache::NodeInfo& node) const;

 private:
  RankDomain(const api::TopologyAssignment& layout, const api::TopologyAssignment::Domain& domain)
      : layout_(&layout), domain_(&domain) {}

  const api::TopologyAssignment* layout_;
  const api::TopologyAssignment::Domain* domain_;
};

}  // namespace berth::scheduler
