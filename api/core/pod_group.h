#pragma once

#include <cstdint>

#include "api/meta.h"

namespace berth::api {

// Kubernetes' own group of pods, a *native gang*. Kueue's pod groups are another thing: see GatedPod.
struct PodGroup {
  static constexpr Kind kind{"scheduling.k8s.io/v1beta1", "PodGroup", "podgroups"};
  // As Kubernetes 1.36 serves it.
  static constexpr Kind alpha_kind{"scheduling.k8s.io/v1alpha2", "PodGroup", "podgroups"};

  static PodGroup decode(Json json) {
    const Json spec = json["spec"];
    const Json mode = spec["disruptionMode"];
    PodGroup group{.meta = decode_meta(json),
                   .min_count = spec["schedulingPolicy"]["gang"]["minCount"].int32(),
                   .is_disrupted_whole = mode.is_text() ? mode.text() == "PodGroup" : static_cast<bool>(mode["all"])};
    for (const Json topology : spec["schedulingConstraints"]["topology"].items())
      group.topology_key = topology["key"].name();
    return group;
  }

  ObjectMeta meta;
  // So many pods get a node at once, or none does. Zero under the `basic` policy.
  std::int32_t min_count = 0;
  bool is_disrupted_whole = false;
  // All the pods share the value of this node label. May be empty.
  Name topology_key;
};

}  // namespace berth::api
