#pragma once

#include "api/core/pod.h"
#include "api/meta.h"

namespace berth::api {

// A pod in the phase Failed, as far as that tells something of its node.
struct FailedPod {
  static constexpr Kind kind{"v1", "Pod", "pods"};

  static FailedPod decode(Json json) {
    const Json meta = json["metadata"];
    const Json status = json["status"];
    FailedPod pod{.meta = {.key = {meta["namespace"].name(), meta["name"].name()},
                           .uid = meta["uid"].name(),
                           .resource_version = meta["resourceVersion"].string()},
                  .node_name = json["spec"]["nodeName"].name(),
                  .workload = workload_named_by(json),
                  .was_stopped = static_cast<bool>(meta["deletionTimestamp"])};
    for (const Json condition : status["conditions"].items())
      pod.was_stopped |= condition["type"].text() == "DisruptionTarget" && condition["status"].text() == "True";
    if (status["containerStatuses"].size() == 0 || status["message"].text().starts_with("Pod was rejected"))
      pod.rejection = status["reason"].name();
    return pod;
  }

  ObjectMeta meta;
  Name node_name;
  Name workload;
  // The kubelet's reason for not starting it, such as `UnexpectedAdmissionError`. Empty if it started.
  Name rejection;
  // It was deleted or evicted, so its end is no failure.
  bool was_stopped = false;
};

}  // namespace berth::api
