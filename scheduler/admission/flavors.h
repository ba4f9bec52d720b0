#pragma once

#include <expected>
#include <functional>

#include "cache/nodes/room.h"
#include "cache/queues/context.h"
#include "config/configuration.h"
#include "scheduler/placement/planner.h"

namespace berth::scheduler {

struct Assignment {
  api::Admission admission;
  // The highest of any of its resources.
  int borrow_level = 0;
  // Empty unless the nodes were asked.
  cache::Plan plan;
};

// Whether the pod sets that are assigned so far fit on the nodes.
using RoomTest = std::function<std::expected<cache::Plan, NoRoom>(const api::Admission&)>;

// Chooses a flavor for each resource group of each pod set of a Workload that stands in a line. Each takes the first
// flavor that has quota and, if there is a `room` test, room; an earlier choice is revised when a later one has none.
// If the whole Workload does not fit and it allows fewer pods, it gets as many as fit.
std::expected<Assignment, cache::Blocker> assign_flavors(const cache::WorkloadEntry& entry,
                                                         const cache::QueueState& queues,
                                                         const config::Features& features, const RoomTest& room = {});

}  // namespace berth::scheduler
