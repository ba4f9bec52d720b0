#include "scheduler/admission/deference.h"

#include <algorithm>
#include <utility>

#include "scheduler/admission/assign.h"

namespace berth::scheduler {
namespace {

bool ends_before(const Applicant& applicant, const Booking& booking) {
  const std::optional<api::Time> start = start_if_admitted(applicant);
  const std::optional<api::Duration> left = applicant.entry.workload->time_left();
  return start && left && booking.start && api::whole_seconds(*start) + *left <= *booking.start;
}

}  // namespace

// A preemptor has its room already.
Deference::Deference(const Applicant& applicant, const Reservations& reservations, const Booking* head)
    : applicant_(applicant) {
  if (!applicant.entry.claim) bookings_ = reservations.binding_on(applicant);
  std::erase_if(bookings_, [&](const Booking* booking) { return ends_before(applicant, *booking); });
  spares_kept_room_ = bookings_.size() == reservations.size();
  defers_to_head_ = head != nullptr && !ends_before(applicant, *head);
  head_is_apart_ = defers_to_head_ && std::ranges::count(bookings_, head) == 0;
  if (head_is_apart_) bookings_.push_back(head);
}

Finding Deference::apply(Finding finding, cache::NodeState* nodes) const {
  if (bookings_.empty() || !finding.can_start()) return finding;
  const Applicant::Spare spare = spare_quota();
  Applicant deferring = applicant_;
  deferring.may_preempt = false;
  deferring.spare = &spare;
  std::optional<cache::Nominations> booked;
  if (nodes != nullptr) {
    booked.emplace(nodes->cluster());
    for (const Booking* booking : bookings_) booked->add(booking->nominees);
  }
  finding = assign(deferring, nodes);
  if (!finding.assignment) explain(finding.blocker);
  return finding;
}

// Those that start earlier are taken to be still running when a later one does.
Applicant::Spare Deference::spare_quota() const {
  cache::QuotaTree& outlook = applicant_.queues.outlook();
  Applicant::Spare spare;
  bool has_judged_all_at_once = false;
  for (const Booking* booking : bookings_) {
    // All those without a start come to the same.
    if (!booking->start && std::exchange(has_judged_all_at_once, true)) continue;
    cache::QuotaTrial then(outlook);
    for (const auto& [queue, usage] : booking->freed) then.release(queue, usage);
    for (const Booking* other : bookings_) {
      if (!booking->start || other->start <= booking->start) then.charge(other->queue, other->usage);
    }
    for (const auto& [key, account] : outlook.queue(applicant_.entry.filing.cluster_queue)->accounts) {
      api::Total& least = spare.try_emplace(key, account.available()).first->second;
      least = std::min(least, account.available());
    }
  }
  return spare;
}

// It names nobody and no time, or every waiter's status would be written again whenever those changed.
void Deference::explain(cache::Blocker& blocker) const {
  blocker.wait =
      blocker.wait.and_that(defers_to_head_ ? "The rest is booked for the Workload at the head of its ClusterQueue: "
                                              "only one whose time limit ends it before that starts may pass"
                                            : "The rest is kept for a Workload that has waited long: only one whose "
                                              "time limit ends it before that starts may use it");
  blocker.defers = true;
  for (cache::RoomWish& wish : blocker.wishes) {
    wish.spares_kept_room = spares_kept_room_;
    if (head_is_apart_) wish.behind_head_of = applicant_.entry.filing.cluster_queue;
  }
}

}  // namespace berth::scheduler
