// The objects that reveal a node autoscaler in a cluster, and the annotations that ask one to spare a node.
#pragma once

#include <array>
#include <vector>

#include "api/meta.h"

namespace berth::api {

// The ConfigMap that Cluster Autoscaler keeps for as long as it runs. Only its presence matters.
struct ClusterAutoscalerStatus {
  static constexpr Kind kind = config_maps;
  static constexpr std::string_view only_name = "cluster-autoscaler-status";
  static ClusterAutoscalerStatus decode(Json json) { return {decode_meta(json)}; }

  ObjectMeta meta;
};

// Karpenter's description of the nodes that it may add.
struct NodePool {
  static constexpr Kind kind{"karpenter.sh/v1", "NodePool", "nodepools"};
  static NodePool decode(Json json);

  // Whether it adds nodes for waiting pods, and those nodes could have all these labels.
  bool could_provide(const Labels& labels) const;

  struct Spec {
    // With the template's labels and the pool's name among them.
    std::vector<Requirement> requirements;
    // A static pool keeps its size whatever waits.
    bool is_static = false;

    bool operator==(const Spec&) const = default;
  };

  ObjectMeta meta;
  Spec spec;
};

namespace annotation {
// On a Node, with the value `true`, these keep Cluster Autoscaler and Karpenter from removing it.
inline const std::array<Name, 2> keep_node{"cluster-autoscaler.kubernetes.io/scale-down-disabled",
                                           "karpenter.sh/do-not-disrupt"};
// Lists those of `keep_node` that Berth has set, so that it never removes an administrator's.
inline const Name held_room = "berth.dev/held-room";
}  // namespace annotation

}  // namespace berth::api
