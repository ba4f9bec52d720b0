#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "api/core/pod.h"

namespace berth::cache {

// So many pods like this one.
struct PodSetShape {
  api::Name name;
  std::shared_ptr<const api::Pod> pod;
  std::int32_t count = 0;
};

// A node for each pod of some pod sets.
struct Plan {
  struct PodSet {
    api::Name name;
    std::vector<api::Name> nodes;
  };

  std::vector<PodSet> pod_sets;
  // The state that it was made on. Room that is held from an older plan is checked again.
  std::uint64_t revision = 0;
};

// A Workload that holds quota, so that its pods may be bound.
struct Room {
  api::ObjectKey workload;
  api::Name uid;
  api::Time reserved_at{};
  // Whether nodes are held for it. If not, its pods are bound as they come and where they fit.
  bool placed = true;
  std::vector<PodSetShape> pod_sets;
};

}  // namespace berth::cache
