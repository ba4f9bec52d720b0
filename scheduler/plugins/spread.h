#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// A spread constraint of the pod, and the count of the pods that it selects.
struct Spread {
  // A node takes part only if it has all of `keys`.
  Spread(const CycleState& cycle, const api::SpreadConstraint& constraint, std::vector<Name> keys)
      : key(constraint.topology_key), max_skew(constraint.max_skew), min_domains(constraint.min_domains) {
    if (!constraint.selector) return;
    const api::Pod& pod = cycle.pod;
    cache::PodMatcher matcher{.selector = *constraint.selector, .namespaces = {pod.meta.key.ns}};
    cache::require_own_values(matcher.selector, constraint.match_label_keys, api::Requirement::Operator::In, pod);
    // In a spread constraint an empty selector counts no pods, although elsewhere it selects all.
    if (matcher.selector.requirements.empty()) return;
    selects_itself = matcher.selector.matches(pod.meta.labels);

    cache::SpreadScope scope{.keys = std::move(keys)};
    if (constraint.honor_node_affinity) {
      scope.node_selector = pod.node_selector;
      scope.node_affinity = pod.rules().node_affinity;
    }
    if (constraint.honor_taints) scope.tolerations = pod.tolerations;
    pods = cycle.nodes.cluster().topology_counts({{std::move(matcher)}, key, std::move(scope)});
  }

  std::int32_t around(const NodeInfo& node) const { return pods ? pods->around(node) : 0; }
  // The count that skew is measured from.
  std::int32_t floor() const {
    return pods && std::cmp_greater_equal(pods->domains(), min_domains) ? pods->minimum() : 0;
  }

  Name key;
  std::int32_t max_skew;
  std::int32_t min_domains;
  bool selects_itself = false;
  // Null if the constraint selects no pods.
  std::shared_ptr<const cache::TopologyCounts> pods;
};

// The pod's DoNotSchedule constraints if `required`, and else its ScheduleAnyway ones.
inline std::vector<Spread> spreads_of(const CycleState& cycle, bool required) {
  std::vector<Name> keys;
  for (const api::SpreadConstraint& constraint : cycle.pod.rules().spread) {
    if (constraint.required == required) keys.push_back(constraint.topology_key);
  }
  std::vector<Spread> spreads;
  for (const api::SpreadConstraint& constraint : cycle.pod.rules().spread) {
    if (constraint.required == required) spreads.emplace_back(cycle, constraint, keys);
  }
  return spreads;
}

}  // namespace berth::scheduler
