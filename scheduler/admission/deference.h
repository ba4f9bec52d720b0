#pragma once

#include <span>

#include "scheduler/admission/forecast.h"

namespace berth::scheduler {

// Backfill's test. Whether the applicant's time limit ends it before the booked Workload starts.
bool ends_before(const Applicant& applicant, const Booking& booking);

// What the applicant can have at once of the quota and room that the booked Workloads will not need.
Finding assign_around(const Applicant& applicant, std::span<const Booking* const> bookings, cache::NodeState& nodes);

}  // namespace berth::scheduler
