#include "scheduler/admission/backfill_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "scheduler/admission/assign.h"
#include "scheduler/framework/capacity.h"

namespace berth::scheduler {
namespace {

// Empty if it has no time limit, or its start is not known.
std::optional<Time> end_if_admitted(const Applicant& applicant) {
  const std::optional<Duration> left = applicant.entry.workload->time_left();
  const std::optional<Time> start = left ? start_if_admitted(applicant) : std::nullopt;
  return start ? std::optional<Time>(whole_seconds(*start) + *left) : std::nullopt;
}

}  // namespace

// A preemptor has its room already.
Deference::Deference(const Applicant& applicant, const Reservations& reservations, const Booking* head)
    : applicant_(applicant) {
  if (!applicant.entry.claim) bookings_ = reservations.binding_on(applicant);
  const std::optional<Time> end = end_if_admitted(applicant);
  const auto ends_before = [&](const Booking* booking) { return end && booking->start && *end <= *booking->start; };
  std::erase_if(bookings_, ends_before);
  spares_kept_room_ = bookings_.size() == reservations.size();
  if (head != nullptr && !ends_before(head)) head_ = head;
  if (head_ != nullptr && std::ranges::count(bookings_, head) == 0) bookings_.push_back(head);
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
  Finding beside = assign(deferring, nodes);
  if (!beside.assignment) explain(beside.blocker, first_in_the_way_of(finding.assignment.value(), nodes));
  return beside;
}

// `wanted` is what it would have had without the bookings.
const Booking& Deference::first_in_the_way_of(const Assignment& wanted, const cache::NodeState* nodes) const {
  std::set<cache::NodeId> planned;
  for (const cache::Plan::PodSet& set : wanted.plan.pod_sets) {
    for (const Name& node : set.nodes) planned.insert(nodes->cluster().find(node)->id);
  }
  const auto shares_a_node = [&](const Booking* booking) {
    return std::ranges::any_of(booking->places,
                               [&](const cache::Footing& place) { return planned.contains(place.node); });
  };
  const cache::QuotaTree& outlook = applicant_.queues.outlook();
  const auto shares_quota = [&](const Booking* booking) {
    return outlook.root_of(booking->queue) == outlook.root_of(wanted.admission.cluster_queue);
  };
  if (head_ != nullptr && (nodes == nullptr || shares_a_node(head_))) return *head_;
  auto found = std::ranges::find_if(bookings_, shares_a_node);
  if (found == bookings_.end()) found = std::ranges::find_if(bookings_, shares_quota);
  return found == bookings_.end() ? *bookings_.front() : **found;
}

// Those that start earlier are taken to be still running when a later one does.
template <typename Test>
bool Deference::at_every_start(Test test) const {
  cache::QuotaTree& outlook = applicant_.queues.outlook();
  bool has_judged_all_at_once = false;
  for (const Booking* booking : bookings_) {
    // All those without a start come to the same.
    if (!booking->start && std::exchange(has_judged_all_at_once, true)) continue;
    cache::QuotaTrial then(outlook);
    for (const auto& [queue, usage] : booking->freed) then.release(queue, usage);
    for (const Booking* other : bookings_) {
      if (!booking->start || other->start <= booking->start) then.charge(other->queue, other->usage);
    }
    if (!test(*outlook.queue(applicant_.entry.filing.cluster_queue))) return false;
  }
  return true;
}

Applicant::Spare Deference::spare_quota() const {
  Applicant::Spare spare;
  at_every_start([&](const cache::QuotaNode& queue) {
    for (const auto& [key, account] : queue.accounts) {
      api::Total& least = spare.try_emplace(key, account.available()).first->second;
      least = std::min(least, account.available());
    }
    return true;
  });
  return spare;
}

bool Deference::leaves_hope(cache::Blocker& blocker, const cache::Cluster& cluster) const {
  const auto is_made_up = [&](const cache::Shortfall& shortfall) {
    return applicant_.available(shortfall.key) >= shortfall.needed &&
           at_every_start([&](const cache::QuotaNode& queue) {
             return queue.find(shortfall.key)->available() >= shortfall.needed;
           });
  };
  if (std::ranges::any_of(blocker.shortfalls, is_made_up)) return true;
  if (blocker.wishes.empty()) return false;
  Provisos beside;
  for (const Booking* booking : bookings_) beside.booked.emplace_back(booking->nominees);
  return std::ranges::any_of(blocker.wishes, [&](cache::RoomWish& wish) { return could_grant(cluster, wish, beside); });
}

// The message names no time, or every waiter's status would be written again whenever that changed.
void Deference::explain(cache::Blocker& blocker, const Booking& booking) const {
  const std::string owner = booking.owner.string();
  blocker.remark = &booking == head_
                       ? fmt::format(
                             "The rest is booked for Workload {}, the head of its ClusterQueue: only one whose "
                             "time limit ends it before that starts may pass",
                             owner)
                       : fmt::format(
                             "The rest is kept for Workload {}, which has waited long: only one whose time "
                             "limit ends it before that starts may use it",
                             owner);
  blocker.owner = booking.owner;
  blocker.defers = true;
}

}  // namespace berth::scheduler
