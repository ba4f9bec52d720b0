#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cache/nodes/scheduler_cache.h"

namespace berth::inspect {

// What the filters make of one pod on every node, as figures. A Diagnosis has the same as a sentence.
struct Rejections {
  struct ResourceShortage {
    Name resource;
    api::Amount needed = 0;
    api::Total most_free = 0;
    // False for nodes that would be short of it even if they were empty.
    bool in_use = true;
  };

  // A node counts for the first filter that rejects it, and there for each resource that it is short of.
  struct Reason {
    std::string reason;
    std::optional<ResourceShortage> shortage;
    std::vector<Name> nodes;
  };

  // Why no node was tried. Empty if they were.
  std::string refusal;
  std::vector<Name> passing;
  // The most nodes first.
  std::vector<Reason> rows;
};

// Nodes are listed by name. Leaves `state` as it found it.
Rejections rejections_of(cache::NodeState& state, const api::Pod& pod);

}  // namespace berth::inspect
