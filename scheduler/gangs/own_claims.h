#pragma once

// The pods of a StatefulSet share a template, but each has claims of its own, which outlive it.

#include <span>
#include <vector>

#include "cache/nodes/scheduler_cache.h"

namespace berth::scheduler {

// Pod sets as they must be planned: each pod whose claims are bound is one of its own, and has those claims.
class ClaimSplit {
 public:
  ClaimSplit(cache::NodeState& state, std::span<const cache::PodSetShape> pod_sets);

  std::span<const cache::PodSetShape> pod_sets() const { return parts_; }
  // From a plan for those, to one for the pod sets that were given.
  cache::Plan rejoin(cache::Plan plan) const;

 private:
  std::vector<cache::PodSetShape> parts_;
  // For each part, whether it is the first of its pod set.
  std::vector<bool> begins_;
};

// A real pod as the shape of all its pod set's places, which must not be tied to its own volumes.
api::Pod with_claims_of(const api::Pod& shape, api::Pod pod);

}  // namespace berth::scheduler
