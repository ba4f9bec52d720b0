#include "scheduler/admission/deference.h"

#include <algorithm>

#include "scheduler/admission/assign.h"

namespace berth::scheduler {
namespace {

// Those that start earlier are taken to be still running when a later one does.
Applicant::Spare spare_quota(const Applicant& applicant, std::span<const Booking* const> bookings) {
  cache::QuotaTree& outlook = applicant.queues.outlook();
  Applicant::Spare spare;
  for (const Booking* booking : bookings) {
    cache::QuotaTrial then(outlook);
    for (const auto& [queue, usage] : booking->freed) then.release(queue, usage);
    for (const Booking* other : bookings) {
      if (!booking->start || other->start <= booking->start) then.charge(other->queue, other->usage);
    }
    for (const auto& [key, account] : outlook.queue(applicant.entry.filing.cluster_queue)->accounts) {
      api::Total& least = spare.try_emplace(key, account.available()).first->second;
      least = std::min(least, account.available());
    }
  }
  return spare;
}

}  // namespace

bool ends_before(const Applicant& applicant, const Booking& booking) {
  const std::optional<api::Time> start = start_if_admitted(applicant);
  const std::optional<api::Duration> left = applicant.entry.workload->time_left();
  return start && left && booking.start && api::whole_seconds(*start) + *left <= *booking.start;
}

Finding assign_around(const Applicant& applicant, std::span<const Booking* const> bookings, cache::NodeState& nodes) {
  const Applicant::Spare spare = spare_quota(applicant, bookings);
  cache::Nominations booked(nodes.cluster());
  for (const Booking* booking : bookings) booked.add(booking->nominees);
  Applicant deferring = applicant;
  deferring.may_preempt = false;
  deferring.spare = &spare;
  return assign(deferring, needs_nodes(applicant) ? &nodes : nullptr);
}

}  // namespace berth::scheduler
