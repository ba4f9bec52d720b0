#include "api/core/node.h"

#include <algorithm>

#include "api/core/autoscalers.h"

namespace berth::api {

Node Node::decode(Json json) {
  Node node{.meta = decode_meta(json),
            .unschedulable = json["spec"]["unschedulable"].boolean(),
            .features = features_declared_by(json["status"]),
            .taints = json["spec"]["taints"].list(decode_taint),
            .allocatable = to_resources(decode_quantities(json["status"]["allocatable"]))};
  for (const Json image : json["status"]["images"].items()) {
    for (const Json name : image["names"].items()) node.images.emplace_back(name.name(), image["sizeBytes"].integer());
  }
  const Json annotations = json["metadata"]["annotations"];
  for (const Name& key : annotation::keep_node) {
    if (annotations[key.str()]) node.keep_keys.push_back(key);
  }
  node.held_room = annotations[annotation::held_room.str()].name();
  return node;
}

bool Node::is_down() const {
  return std::ranges::any_of(taints, [](const Taint& taint) {
    const std::string_view key = taint.key.str();
    return key == "node.kubernetes.io/unreachable" || key == "node.kubernetes.io/not-ready" ||
           key == "node.kubernetes.io/out-of-service";
  });
}

}  // namespace berth::api
