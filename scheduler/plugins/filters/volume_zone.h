#pragma once

#include <algorithm>
#include <array>

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// Older volumes give their zones and regions as labels.
class VolumeZoneFilter {
 public:
  static constexpr FilterReason elsewhere{"node(s) had no available volume zone", FilterReason::Preemption::CannotHelp,
                                          ClusterEvent::Storage};

  explicit VolumeZoneFilter(const CycleState& cycle) : claims_(cycle.claims) {}

  FilterStatus check(const NodeInfo& node) const {
    for (const PodClaim& each : claims_) {
      if (each.volume != nullptr && !reaches(each.volume->meta.labels, node)) return &elsewhere;
    }
    return passes;
  }

 private:
  struct Key {
    Name current;
    Name beta;
  };
  static inline const std::array<Key, 2> keys{{
      {"topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"},
      {"topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"},
  }};

  static bool reaches(const api::Labels& volume, const NodeInfo& node) {
    const auto labelled = [&](const Key& key) {
      return node.domain(key.current) != nullptr || node.domain(key.beta) != nullptr;
    };
    return std::ranges::none_of(keys, labelled) || std::ranges::all_of(keys, [&](const Key& key) {
             const Name* current = node.domain(key.current);
             const Name* beta = node.domain(key.beta);
             return allows(volume.find(key.current), current) &&
                    allows(volume.find(key.beta), beta != nullptr ? beta : current);
           });
  }

  // A volume's label may list several values, joined by `__`.
  static bool allows(const Name* values, const Name* value) {
    if (values == nullptr || values->empty()) return true;
    return value != nullptr && ("__" + values->string() + "__").contains("__" + value->string() + "__");
  }

  std::span<const PodClaim> claims_;
};

}  // namespace berth::scheduler
