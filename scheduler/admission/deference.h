#pragma once

#include <vector>

#include "scheduler/admission/reservations.h"

namespace berth::scheduler {

// Backfill's test, for one applicant: it must leave alone what is booked, unless its time limit ends it before the
// booked Workload starts. It lasts no longer than the bookings.
class Deference {
 public:
  // `head` is the booking of the blocked head that it would pass, or null.
  Deference(const Applicant& applicant, const Reservations& reservations, const Booking* head);

  // Whether it leaves alone all the room that is kept for those that have waited long.
  bool spares_kept_room() const { return spares_kept_room_; }
  // For a finding that could start at once: what it can have beside the bookings. Any other is returned as it is.
  // `nodes` is null to go by quota alone.
  Finding apply(Finding finding, cache::NodeState* nodes) const;

 private:
  Applicant::Spare spare_quota() const;
  void explain(cache::Blocker& blocker) const;

  const Applicant& applicant_;
  std::vector<const Booking*> bookings_;
  bool spares_kept_room_ = false;
  bool defers_to_head_ = false;
  // The head's booking is not one of those for kept room.
  bool head_is_apart_ = false;
};

}  // namespace berth::scheduler
