#pragma once

#include <optional>
#include <tuple>

#include "scheduler/plugins/diagnosis.h"
#include "scheduler/plugins/filters/avoided_nodes.h"
#include "scheduler/plugins/filters/cordon.h"
#include "scheduler/plugins/filters/declared_features.h"
#include "scheduler/plugins/filters/devices.h"
#include "scheduler/plugins/filters/host_ports.h"
#include "scheduler/plugins/filters/node_affinity.h"
#include "scheduler/plugins/filters/node_name.h"
#include "scheduler/plugins/filters/pod_affinity.h"
#include "scheduler/plugins/filters/reservations.h"
#include "scheduler/plugins/filters/resources.h"
#include "scheduler/plugins/filters/taints.h"
#include "scheduler/plugins/filters/topology_spread.h"
#include "scheduler/plugins/filters/unreadable_pods.h"
#include "scheduler/plugins/filters/volume_binding.h"
#include "scheduler/plugins/filters/volume_limits.h"
#include "scheduler/plugins/filters/volume_restrictions.h"
#include "scheduler/plugins/filters/volume_zone.h"

namespace berth::scheduler {

// A filter that chooses something for the pod on its node. `reserve` adds its choices, and returns whether it could.
template <typename Filter>
concept Reserves = requires(const Filter& filter, const NodeInfo& node, cache::ClaimChoices& choices) {
  filter.reserves();
  filter.reserve(node, choices);
};

// Filters in order: the first that rejects a node gives the reason.
template <typename... Each>
class Chain {
 public:
  explicit Chain(const api::Pod& pod) : filters_(Each(pod)...) {}
  explicit Chain(const CycleState& cycle) : filters_(make<Each>(cycle)...) {}

  FilterStatus check(const NodeInfo& node) const {
    FilterStatus rejection = passes;
    std::ignore = (((rejection = get<Each>().check(node)) == passes) && ...);
    return rejection;
  }
  // Like `check`, and adds the reasons to `diagnosis`.
  FilterStatus explain(const NodeInfo& node, Diagnosis& diagnosis) const {
    FilterStatus rejection = passes;
    std::ignore = (((rejection = explain_one(get<Each>(), node, diagnosis)) == passes) && ...);
    return rejection;
  }
  // Whether the node of the first pod of this shape decides where the others can go.
  bool starts_a_group() const {
    return any([](const auto& filter) {
      if constexpr (requires { filter.starts_a_group(); }) return filter.starts_a_group();
      return false;
    });
  }

  bool reserves() const {
    return any([]<typename Filter>(const Filter& filter) {
      if constexpr (Reserves<Filter>) return filter.reserves();
      return false;
    });
  }

  bool reserve(const NodeInfo& node, cache::ClaimChoices& choices) const {
    return !any([&]<typename Filter>(const Filter& filter) {
      if constexpr (Reserves<Filter>) return filter.reserves() && !filter.reserve(node, choices);
      return false;
    });
  }

  template <typename Filter>
  const Filter& get() const {
    return std::get<Filter>(filters_);
  }

 private:
  template <typename Filter>
  static Filter make(const CycleState& cycle) {
    if constexpr (std::is_constructible_v<Filter, const api::Pod&>) {
      return Filter(cycle.pod);
    } else {
      return Filter(cycle);
    }
  }

  bool any(const auto& test) const { return (test(get<Each>()) || ...); }

  template <typename Filter>
  static FilterStatus explain_one(const Filter& filter, const NodeInfo& node, Diagnosis& diagnosis) {
    const FilterStatus rejection = filter.check(node);
    if (rejection == passes) return passes;
    if constexpr (requires { filter.explain(node, diagnosis); }) {
      filter.explain(node, diagnosis);
    } else {
      diagnosis.add(*rejection);
    }
    return rejection;
  }

  std::tuple<Each...> filters_;
};

// Whether a node is one for the pod at all, whatever runs on it.
template <typename... More>
using NodeFilters = Chain<CordonFilter, NodeNameFilter, TaintFilter, NodeAffinityFilter, DeclaredFeatureFilter,
                          AvoidedNodeFilter, More...>;
// The local filters read only the pod and one node, so their results are cached until that node changes. Every field of
// the pod that they read must be compared in `EquivalenceCache::class_of`.
using LocalFilters = NodeFilters<ReservationFilter, UnreadablePodFilter, HostPortFilter, ResourceFilter, DeviceFilter>;
// The wide filters also read other nodes, or the Catalog.
using WideFilters = Chain<VolumeRestrictionFilter, VolumeLimitFilter, VolumeBindingFilter, VolumeZoneFilter,
                          SpreadFilter, PodAffinityFilter, ResourceClaimFilter>;

// Every filter, for one pod. Results follow the cluster as pods are added and removed. A node passed in must exist.
class Filters {
 public:
  Filters(cache::NodeState& state, const api::Pod& pod);
  Filters(const Filters&) = delete;
  Filters& operator=(const Filters&) = delete;

  // A pre-filter error rejects every node.
  const std::optional<PreFilterError>& pre_filter_error() const { return pre_filter_error_; }
  // Ignores the node's nominees. For a pod that takes room which is already held for it.
  FilterStatus check_held(const NodeInfo& node) const;
  // Like `check_held`, with one `placeholder` taken off the node.
  FilterStatus check_placeholder(const api::PodPtr& placeholder, const NodeInfo& node) const;
  // Like `check_held`, but the node must also pass with its nominees on it.
  FilterStatus check(const NodeInfo& node) const;
  // Like `check_held`, and adds the reasons to `diagnosis`.
  FilterStatus explain(const NodeInfo& node, Diagnosis& diagnosis) const;
  // Likewise for `check`.
  FilterStatus explain_beside_nominees(const NodeInfo& node, Diagnosis& diagnosis) const;
  // Whether the nominees' requests alone leave too little. Far quicker to see than by adding them to the node.
  bool is_filled_by_nominees(const NodeInfo& node) const;
  // The Reserve step: chooses the pod's volumes and devices on a node that has passed, with one `placeholder` taken off
  // it unless that is null. Changes nothing. Empty if a bounded search does not find again what the filter found.
  std::optional<cache::ClaimChoices> reserve(const NodeInfo& node, const api::PodPtr& placeholder = nullptr) const;

  // Adds the pods that this pod's required affinity and spread select.
  void watch(cache::SelectedPods& selected) const {
    wide_.get<SpreadFilter>().watch(selected);
    wide_.get<PodAffinityFilter>().watch(selected);
  }

  bool leaves_room_for(const api::Pod& nominee) const;
  // Adds to the trial those of the node's nominees that the pod must leave room for.
  void add_nominees(const NodeInfo& node, cache::Trial& trial) const;

  const CycleState& cycle_state() const { return cycle_; }
  const LocalFilters& local() const { return local_; }
  const WideFilters& wide() const { return wide_; }

 private:
  // Only the resources and pod slots of the result mean anything.
  NodeInfo sums_with_nominees(const NodeInfo& node) const;
  FilterStatus beside_nominees(const NodeInfo& node, const auto& on_node, const auto& on_sums) const;

  std::optional<PreFilterError> pre_filter_error_;
  CycleState cycle_;
  LocalFilters local_;
  WideFilters wide_;
};

}  // namespace berth::scheduler
