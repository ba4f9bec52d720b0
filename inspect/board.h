#pragma once

// The data that `berth dashboard` draws beside the Overview: which work is on which node, now and as booked.

#include <cstddef>
#include <optional>
#include <vector>

#include "inspect/overview.h"
#include "scheduler/holds/hold.h"

namespace berth::inspect {

struct Board {
  struct Node {
    Name name;
    Name rack;
    api::Amount gpus = 0;
    api::Amount used = 0;
    // For pods that do not exist yet.
    api::Amount held = 0;
    bool schedulable = true;
  };

  struct Pod {
    // An index into `nodes`.
    std::size_t node = 0;
    float share = 0;
  };

  // In both of these, the work of a namespace that is not shown has no names but its ClusterQueue's.
  struct Holder : Overview::Holder {
    std::vector<Pod> pods;
  };

  struct Booking : Overview::Work {
    scheduler::HoldKind hold = scheduler::HoldKind::Starved;
    std::optional<Time> start{};
    std::optional<Time> end{};
    std::vector<Pod> pods{};
  };

  Overview overview;
  // By rack, and there by name.
  std::vector<Node> nodes;
  std::vector<Holder> holders;
  std::vector<Booking> bookings;
};

// An empty `ns` stands for every namespace that the viewer may see.
Board board_of(Survey& survey, const Name& ns, const Viewer& viewer);

}  // namespace berth::inspect
