#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "api/core/pod.h"
#include "api/node_selection.h"
#include "api/pod_resources.h"

namespace berth::api {

// The parts of a pod template that may change while its job is suspended: admission adds to them, and eviction
// restores them.
struct PodSetInfo {
  Labels labels;
  Labels annotations;
  Labels node_selector;
  std::vector<Toleration> tolerations;
  std::vector<Name> scheduling_gates;

  // Adds what `other` has, and returns the first key to which the two give different values. Those keep theirs.
  std::optional<Name> merge(const PodSetInfo& other);
  bool operator==(const PodSetInfo&) const = default;
};

// The labels and annotations that an operator gives to all the pods of a pod set, and that their template lacks. A
// Workload's template has them, so that the pods are planned as they will be.
struct OperatorMarks {
  bool are_in(const PodSetInfo& pod) const;
  bool operator==(const OperatorMarks&) const = default;

  Labels labels;
  Labels annotations;
};

// A PodTemplateSpec, without its commands, variables and the like.
struct PodTemplate {
  // A Workload's schema does not check its template, so this never throws: what cannot be read goes into `problem`.
  static PodTemplate decode(Json json);

  // Whether the two ask for the same images, resources and claims, so that one's admission may serve the other.
  bool runs_the_same(const PodTemplate& other) const;
  // Whether its pods' nodes depend on other pods' labels: by affinity, spread or an operator's exclusive placement.
  bool selects_pods() const;

  PodSetInfo info;
  PodResources resources;
  std::vector<Name> images;
  // A hash of the node selector, the affinity and the tolerations.
  std::size_t node_selection_hash = 0;
  // A hash of all but what differs from one run of a job to the next: commands, variables and the job's name.
  std::size_t preview_hash = 0;
  Name priority_class;
  Name runtime_class;
  // The pod as the scheduler would see it, without defaults and without what admission adds.
  Pod pod;
  Name problem;
};

}  // namespace berth::api
