#pragma once

// Checks the annotations with which a pod template asks for a topology.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace berth::lifecycle {

struct AnnotatedPodSet {
  // The path of the template's metadata, such as `spec.template.metadata`.
  std::string path;
  Json annotations;
  std::int32_t count = 1;
};

// Checks all the pod sets of one job. Each problem starts with the annotation's full path.
// A lone pod cannot show the other pod set of its group, so `whole_job` false skips the rules on pod set groups.
std::vector<std::string> topology_problems(std::span<const AnnotatedPodSet> pod_sets, bool whole_job = true);

}  // namespace berth::lifecycle
