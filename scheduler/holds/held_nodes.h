#pragma once

#include <set>

#include "scheduler/holds/hold_ledger.h"

namespace berth::scheduler {

// The nodes with room that looks free to others, but is held for a Workload.
struct HeldNodes {
  // The nodes that have a placeholder, or on which a hold keeps room.
  std::set<Name> all;
  // The nodes that run nothing, and have a placeholder of a gang with several pod sets. Such a placeholder may stand
  // until another pod set has done its work.
  std::set<Name> idle;
};

HeldNodes held_nodes(const cache::NodeState& nodes, const HoldLedger& holds);

}  // namespace berth::scheduler
