#pragma once

#include <vector>

#include "scheduler/admission/starvation_policy.h"

namespace berth::scheduler {

// Backfill's test, for one applicant: it must leave alone what is booked, unless its time limit ends it before the
// booked Workload starts. It lasts no longer than the bookings.
class BackfillCheck {
 public:
  // As if nothing were booked.
  explicit BackfillCheck(const AdmissionContext& context) : context_(context) {}
  // `head` is the booking of the blocked head that it would pass, or null.
  BackfillCheck(const AdmissionContext& context, const StarvationPolicy& reservations, const Booking* head);

  // Whether it leaves alone all the room that is kept for those that have waited long.
  bool spares_kept_room() const { return spares_kept_room_; }
  bool binds() const { return !bookings_.empty(); }
  // Whether a shortfall is made up beside the bookings too, or a wish could be granted.
  bool leaves_hope(cache::Inadmissibility& inadmissible, const cache::Cluster& cluster) const;
  // For a finding that could start at once: what it can have beside the bookings. Any other is returned as it is.
  // `nodes` is null to go by quota alone.
  AssignmentResult apply(AssignmentResult result, cache::NodeState* nodes) const;

 private:
  // Calls `test` with the outlook as it will be at each booking's start, for as long as that returns true.
  template <typename Test>
  bool at_every_start(Test test) const;
  AdmissionContext::Spare spare_quota() const;
  const Booking& first_in_the_way_of(const Assignment& wanted, const cache::NodeState* nodes) const;
  void explain(cache::Inadmissibility& inadmissible, const Booking& booking) const;

  const AdmissionContext& context_;
  std::vector<const Booking*> bookings_;
  bool spares_kept_room_ = false;
  // Null unless it is among them.
  const Booking* head_ = nullptr;
};

}  // namespace berth::scheduler
