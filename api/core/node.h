#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "api/core/declared_features.h"
#include "api/meta.h"
#include "api/node_selection.h"
#include "api/resources.h"

namespace berth::api {

namespace label {
inline const Name hostname = "kubernetes.io/hostname";
inline const Name zone = "topology.kubernetes.io/zone";
}  // namespace label

// Conditions are not kept: they act through taints.
struct Node {
  static constexpr Kind kind{"v1", "Node", "nodes"};
  static Node decode(Json json);

  // Whether its kubelet is not ready, or not heard from. Then nothing confirms that a pod on it has stopped.
  bool is_down() const;

  ObjectMeta meta;
  bool unschedulable = false;
  DeclaredFeatures features = 0;
  std::vector<Taint> taints;
  Resources allocatable;
  // Each name of each image on the node's disk, with the image's size.
  std::vector<std::pair<Name, std::int64_t>> images;
  // The keys of `annotation::keep_node` that the node has, whatever their values.
  std::vector<Name> keep_keys;
  // The value of `annotation::held_room`.
  Name held_room;
};

}  // namespace berth::api
