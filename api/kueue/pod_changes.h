#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "api/kueue/pod_template.h"

namespace berth::api {

// What admission plugins and webhooks do to the pods of a template, as far as that bears on placement.
struct PodChanges {
  // `expected` is the pod with the defaults that Berth works out itself, and `made` what the API server returned.
  static PodChanges between(const Pod& expected, const PodTemplate& made);

  // A flavor's label outranks one that a webhook adds, which it usually does only where a pod has none. So a selector
  // is overridden only for the keys of `own_selector`, the template's.
  void apply_to(Pod& pod, const Labels& own_selector) const;
  bool empty() const;
  // Whether they hold for other jobs' templates with the same `preview_hash`. A rule may select this job by name.
  bool are_general() const { return !rules || (rules->affinity.empty() && rules->spread.empty()); }
  std::size_t hash() const;

  Labels labels;
  Labels node_selector;
  std::vector<Toleration> tolerations;
  // The rest replace the pod's own, and are absent where nothing changed.
  std::optional<PodResources> resources;
  std::shared_ptr<const PodRules> rules;
  // For its priority and class.
  PodPtr reclassified;
};

}  // namespace berth::api
