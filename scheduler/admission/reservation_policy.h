#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "scheduler/framework/admission_context.h"
#include "scheduler/framework/decisions.h"
#include "scheduler/holds/hold.h"

namespace berth::scheduler {

// Makes the Reservation holds: chooses each one's nodes, replaces those that are lost, and clears them at its start.
// An older Reservation comes before a younger one. After a restart it goes on from the nodes in their status.
class ReservationPolicy {
 public:
  explicit ReservationPolicy(Clock clock) : clock_(clock) {}

  // Does nothing unless a Reservation, a ClusterQueue or a node has changed, or an alarm is due.
  void update(const SchedulingContext& context, Decisions& decisions);
  std::optional<Time> next_alarm() const { return alarm_; }

 private:
  void note_alarm(Time time, Time now);
  const Hold* keep(const api::Reservation& reservation, std::vector<const Hold*> older,
                   const SchedulingContext& context);
  bool is_lost(const cache::NodeInfo& node, const SchedulingContext& context);

  Clock clock_;
  std::uint64_t edits_ = 0;
  std::uint64_t node_changes_ = 0;
  std::optional<Time> alarm_;
  // Since when each reserved node has been cordoned or down.
  std::map<Name, Time> unusable_since_;
};

}  // namespace berth::scheduler
