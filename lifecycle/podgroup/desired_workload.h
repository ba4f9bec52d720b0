#pragma once

// The Workload that a group of gated pods should have, and how the stored Workload differs from that.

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
    // The pod that the template is copied from. Null for a StatefulSet or LeaderWorkerSet, which has the template
    // itself.
    GatedPodPtr model;
    // The model's labels that all the pods have. Any other label would wrongly be planned for every pod.
    api::Labels labels;
    std::vector<Name> claims;
  };

  std::vector<DesiredPodSet> pod_sets;
  std::vector<GatedPodPtr> pods;
  // The labels that give the queue, the priority and the time limit, and the labels to copy to the Workload.
  api::Labels labels;
  Name gated_by;
  Name pod_priority_class;
};

struct GroupError {
  // True if pods are still missing, and false if the group is malformed.
  bool incomplete = false;
  std::string message;
};

// Works from the group's gated pods or, for GroupKind::Set, from the parent, which must not be null.
std::expected<DesiredWorkload, GroupError> desired_workload_of(const GroupInputs& in, const GroupPods& group_pods);

enum class Drift : std::uint8_t {
  None,
  // Only the images or the operator's marks differ, which does not affect an admission.
  Details,
  // The number of pods or the time limit differs.
  Extent,
  // A pod's requests, node selection or scheduler differs.
  Shape,
};

// The largest difference between the group's own Workload and `desired`.
Drift drift_from(const DesiredWorkload& desired, const GroupInputs& in);

}  // namespace berth::lifecycle
