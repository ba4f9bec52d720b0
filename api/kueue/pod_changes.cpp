#include "api/kueue/pod_changes.h"

#include <tuple>

#include "api/core/pod_shape.h"

namespace berth::api {
namespace {

Labels new_entries(const Labels& before, const Labels& after) {
  Labels added;
  for (const auto& [key, value] : after) {
    if (const Name* known = before.find(key); known == nullptr || *known != value) added[key] = value;
  }
  return added;
}

// The API server rewrites the terms that have `matchLabelKeys`, so terms are only counted.
auto outline_of(const PodRules& rules) {
  return std::tuple(rules.node_affinity, rules.preferred_nodes, rules.ports, rules.affinity.size(), rules.spread.size(),
                    rules.claims.size(), rules.disks.size(), rules.features, rules.resource_claims.size());
}

}  // namespace

PodChanges PodChanges::between(const Pod& expected, const PodTemplate& made) {
  const Pod& pod = made.pod;
  PodChanges changes{.labels = new_entries(expected.meta.labels, pod.meta.labels),
                     .node_selector = new_entries(expected.node_selector, pod.node_selector),
                     .tolerations = further_tolerations(pod, expected)};
  if (pod.requests != expected.requests || pod.limits != expected.limits) changes.resources = made.resources;
  if (outline_of(pod.rules()) != outline_of(expected.rules()))
    changes.rules = std::make_shared<const PodRules>(pod.rules());
  if (pod.scopes.priority_class != expected.scopes.priority_class)
    changes.reclassified = std::make_shared<const Pod>(pod);
  return changes;
}

void PodChanges::apply_to(Pod& pod, const Labels& own_selector) const {
  for (const auto& [key, value] : labels) pod.meta.labels[key] = value;
  for (const auto& [key, value] : node_selector) {
    if (!pod.node_selector.contains(key) || own_selector.contains(key)) pod.node_selector[key] = value;
  }
  pod.tolerations.insert(pod.tolerations.end(), tolerations.begin(), tolerations.end());
  if (resources) pod.set_resources(*resources);
  if (rules) pod.rare = rules;
  if (!reclassified) return;
  pod.priority = reclassified->priority;
  pod.may_preempt = reclassified->may_preempt;
  pod.scopes.priority_class = reclassified->scopes.priority_class;
}

bool PodChanges::empty() const {
  return labels.empty() && node_selector.empty() && tolerations.empty() && !resources && !rules && !reclassified;
}

// Without the labels, whose values may be new in every reply.
std::size_t PodChanges::hash() const {
  Pod changed;
  apply_to(changed, {});
  return fit_hash(changed);
}

}  // namespace berth::api
