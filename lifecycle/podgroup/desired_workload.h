#pragma once

// The Workload that a group of gated pods calls for.

#include <cstdint>
#include <expected>
#include <string>
#include <vector>

#include "lifecycle/podgroup/group_pods.h"

namespace berth::lifecycle {

struct DesiredWorkload {
  struct DesiredPodSet {
    Name name;
    std::int32_t count = 0;
    // The pod that the template is copied from. Null in a set, whose parent has the template.
    GatedPodPtr model;
    // Those of the model's that all the pods have. Any other would wrongly be planned for each of them.
    api::Labels labels;
    std::vector<Name> claims;
  };

  std::vector<DesiredPodSet> pod_sets;
  std::vector<GatedPodPtr> pods;
  // Those that give the queue, the priority and the time limit, and those to copy.
  api::Labels labels;
  Name gated_by;
  Name pod_priority_class;
};

struct GroupError {
  // Otherwise the group is malformed.
  bool incomplete = false;
  std::string message;
};

// From the group's gated pods, or from its parent, which must not be null.
std::expected<DesiredWorkload, GroupError> desired_workload_of(const GroupInputs& in, const GroupPods& group_pods);

enum class Drift : std::uint8_t {
  None,
  // Only the images differ, which the admission does not rest on.
  Images,
  // The number of pods, or the time limit.
  Extent,
  // What a pod needs, or who places it.
  Shape,
};

// How far the group's own Workload is from the blueprint.
Drift drift_from(const DesiredWorkload& desired, const GroupInputs& in);

}  // namespace berth::lifecycle
