#pragma once

#include <set>

#include "scheduler/holds/hold_ledger.h"

namespace berth::scheduler {

// The nodes with room that looks free to others, but is held for a Workload.
struct HeldNodes {
  // Those with a placeholder, or with room of a hold.
  std::set<Name> all;
  // Of those, the nodes that run nothing, and have a place of a gang with several pod sets. Such a place may stand
  // until another pod set has done its work.
  std::set<Name> idle;
};

HeldNodes held_nodes(const cache::NodeState& nodes, const HoldLedger& holds);

}  // namespace berth::scheduler
