#include "api/core/node.h"

namespace berth::api {

Node Node::decode(Json json) {
  Node node{.meta = decode_meta(json),
            .unschedulable = json["spec"]["unschedulable"].boolean(),
            .taints = json["spec"]["taints"].list(decode_taint),
            .allocatable = to_resources(decode_quantities(json["status"]["allocatable"]))};
  for (const Json image : json["status"]["images"].items()) {
    for (const Json name : image["names"].items()) node.images.emplace_back(name.name(), image["sizeBytes"].integer());
  }
  return node;
}

}  // namespace berth::api
