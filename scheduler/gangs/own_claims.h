#pragma once

// The pods of a StatefulSet share a template, but each has PersistentVolumeClaims of its own, which outlive the pod.

#include <span>
#include <vector>

#include "cache/nodes/scheduler_cache.h"

namespace berth::scheduler {

bool has_claim_templates(const api::Pod& pod);

// Splits pod sets for planning: each pod whose claims are bound becomes a pod set of one, with those claims.
class ClaimSplit {
 public:
  ClaimSplit(cache::NodeState& state, std::span<const cache::PodSetShape> pod_sets);

  std::span<const cache::PodSetShape> pod_sets() const { return parts_; }
  // Turns a plan for the split pod sets into a plan for the original ones.
  cache::Plan rejoin(cache::Plan plan) const;

 private:
  std::vector<cache::PodSetShape> parts_;
  // For each part, whether it is the first of its pod set.
  std::vector<bool> begins_;
};

// `pod` with the claims of `shape`. A real pod that becomes its pod set's template must not bring its own.
api::Pod with_claims_of(const api::Pod& shape, api::Pod pod);

}  // namespace berth::scheduler
