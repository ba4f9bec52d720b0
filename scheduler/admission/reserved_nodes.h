// Which nodes a Reservation gets, and which work must leave them.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "scheduler/framework/admission_context.h"
#include "scheduler/framework/decisions.h"
#include "scheduler/holds/hold.h"

namespace berth::scheduler {

struct NodeChoice {
  // In the order of their names.
  std::vector<Name> nodes;
  // The reason and message of the `NodesReserved` condition. The reason is empty if all is as the spec asks.
  Name shortcoming;
  std::string message;
};

inline bool is_usable(const cache::NodeInfo& node) { return !node.node->unschedulable && !node.node->is_down(); }

// Keeps the nodes that it has, unless they are gone or `is_lost` and others will do, and adds those that cost least to
// clear. Leaves the nodes of `rivals` alone. A Reservation that cannot have its number of nodes starts with none, so
// that a mistyped number clears no cluster.
NodeChoice choose_nodes(const api::Reservation& reservation, const api::Reservation::Status& before,
                        std::span<const Hold* const> rivals, const std::function<bool(const cache::NodeInfo&)>& is_lost,
                        const SchedulingContext& context);

// For a Workload on the Reservation's nodes: whether it is evicted if it runs until its time limit.
bool must_leave(const Hold& reservation, const cache::Accounting& work, Time now);

// For a Reservation that has started: evicts what may not be on its nodes, Workloads whole. Another scheduler's pods
// stay, since it would only put them back.
void clear_nodes(const api::Reservation& reservation, const Hold& hold, const SchedulingContext& context,
                 Decisions& decisions);

// Whether a Reservation could change by that time what the Workload's forecast rests on: by sending work back to a
// place ahead of it, or by taking over the nodes of one that it overlaps.
bool may_be_upset_by_a_reservation(Time start, const AdmissionContext& context);

}  // namespace berth::scheduler
