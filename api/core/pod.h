#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "api/pod_resources.h"
#include "api/steering.h"

namespace berth::api {

// What placement needs of a pod.
struct Pod {
  static constexpr Kind kind{"v1", "Pod", "pods"};
  // Never throws for a pod that has a name: what cannot be read goes into `problem`.
  static Pod decode(Json json);
  // The pod of a PodTemplateSpec, without name, namespace or the API server's defaults. Throws DecodeError.
  static Pod from_template(Json json);

  // Sets what the pod takes from a node.
  void set_resources(const PodResources& resources);
  // Null when the pod has none.
  const NodeSelector* required_node_affinity() const;
  bool has_resource_claims() const;

  ObjectMeta meta;
  Name scheduler_name;
  Name node_name;
  std::int32_t priority = 0;
  Resources requests;
  Labels node_selector;
  std::vector<Toleration> tolerations;
  // The Workload, in the pod's namespace, and the pod set that it belongs to. Empty for an unqueued pod.
  Name workload;
  Name pod_set;
  // Why the pod cannot be judged. Such a pod is never bound; if it is bound already, its node takes no more.
  Name problem;
};

}  // namespace berth::api
