#pragma once

// Objects that select pods, and so bear on where those go or whether they stay.

#include <cstdint>
#include <optional>
#include <vector>

#include "api/meta.h"

namespace berth::api {

struct Service {
  static constexpr Kind kind{"v1", "Service", "services"};
  static Service decode(Json json) { return {decode_meta(json), decode_labels(json["spec"]["selector"])}; }

  ObjectMeta meta;
  Labels selector;
};

struct PodDisruptionBudget {
  static constexpr Kind kind{"policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"};
  static PodDisruptionBudget decode(Json json) {
    PodDisruptionBudget budget{.meta = decode_meta(json),
                               .selector = decode_selector(json["spec"]["selector"]),
                               .allowed = json["status"]["disruptionsAllowed"].int32()};
    for (const Json pod : json["status"]["disruptedPods"].members()) budget.disrupted.emplace_back(pod.key());
    return budget;
  }

  ObjectMeta meta;
  std::optional<LabelSelector> selector;
  std::int32_t allowed = 0;
  // Pods whose eviction `allowed` counts already.
  std::vector<Name> disrupted;
};

}  // namespace berth::api
