#pragma once

// What the API server adds to a pod as it creates it, and what makes it refuse one.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/meta.h"
#include "api/node_selection.h"
#include "api/pod_resources.h"

namespace berth::api {

struct LimitRange {
  static constexpr Kind kind{"v1", "LimitRange", "limitranges"};
  static LimitRange decode(Json json);

  struct Rule {
    // Otherwise for each container.
    bool whole_pod = false;
    ResourceRequirements defaults;
    Quantities min;
    Quantities max;
    Quantities max_ratio;

    bool operator==(const Rule&) const = default;
  };

  ObjectMeta meta;
  std::vector<Rule> spec;
};

struct RuntimeClass {
  static constexpr Kind kind{"node.k8s.io/v1", "RuntimeClass", "runtimeclasses"};
  static RuntimeClass decode(Json json);

  struct Spec {
    Quantities overhead;
    Labels node_selector;
    std::vector<Toleration> tolerations;

    bool operator==(const Spec&) const = default;
  };

  ObjectMeta meta;
  Spec spec;
};

struct PriorityClass {
  static constexpr Kind kind{"scheduling.k8s.io/v1", "PriorityClass", "priorityclasses"};
  static PriorityClass decode(Json json);

  ObjectMeta meta;
  std::int32_t value = 0;
  bool global_default = false;
  bool may_preempt = true;
};

using LimitRanges = std::span<const std::shared_ptr<const LimitRange>>;

// The resources of the pod that a template with these would become. `runtime` may be null.
PodResources with_defaults(PodResources pod, LimitRanges ranges, const RuntimeClass* runtime);

// Why a pod with these resources, defaults included, would be refused.
std::optional<std::string> refusal_of(const PodResources& pod, LimitRanges ranges);

}  // namespace berth::api
