#pragma once

// The annotations with which a pod template asks for a topology.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace berth::controller {

namespace topology_key {
inline constexpr std::string_view required = "kueue.x-k8s.io/podset-required-topology";
inline constexpr std::string_view preferred = "kueue.x-k8s.io/podset-preferred-topology";
inline constexpr std::string_view unconstrained = "kueue.x-k8s.io/podset-unconstrained-topology";
inline constexpr std::string_view group = "kueue.x-k8s.io/podset-group-name";
inline constexpr std::string_view slice_level = "kueue.x-k8s.io/podset-slice-required-topology";
inline constexpr std::string_view slice_size = "kueue.x-k8s.io/podset-slice-size";
inline constexpr std::string_view slice_layers = "kueue.x-k8s.io/podset-slice-required-topology-constraints";
inline constexpr std::string_view index_offset = "kueue.x-k8s.io/pod-index-offset";
}  // namespace topology_key

struct AnnotatedPodSet {
  // Of the template's metadata, such as `spec.template.metadata`.
  std::string path;
  Json annotations;
  std::int32_t count = 1;
};

// For all the pod sets of one job. Each problem starts with the annotation's full path.
// A lone pod cannot show its group's other pod set, so `whole_job` false skips the rules on groups of pod sets.
std::vector<std::string> topology_problems(std::span<const AnnotatedPodSet> pod_sets, bool whole_job = true);

}  // namespace berth::controller
