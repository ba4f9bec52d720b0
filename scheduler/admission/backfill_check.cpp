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
std::optional<Time> end_if_admitted(const AdmissionContext& context) {
  const std::optional<Duration> left = context.entry.workload->time_left();
  const std::optional<Time> start = left ? start_if_admitted(context) : std::nullopt;
  return start ? std::optional<Time>(whole_seconds(*start) + *left) : std::nullopt;
}

}  // namespace

// A preemptor has its room already.
BackfillCheck::BackfillCheck(const AdmissionContext& context, const StarvationPolicy& reservations, const Booking* head)
    : context_(context) {
  if (!context.entry.nomination) bookings_ = reservations.binding_on(context);
  const std::optional<Time> end = end_if_admitted(context);
  const auto ends_before = [&](const Booking* booking) { return end && booking->start && *end <= *booking->start; };
  std::erase_if(bookings_, ends_before);
  spares_kept_room_ = bookings_.size() == reservations.size();
  if (head != nullptr && !ends_before(head)) head_ = head;
  if (head_ != nullptr && std::ranges::count(bookings_, head) == 0) bookings_.push_back(head);
}

AssignmentResult BackfillCheck::apply(AssignmentResult result, cache::NodeState* nodes) const {
  if (bookings_.empty() || !result.can_start()) return result;
  const AdmissionContext::Spare spare = spare_quota();
  AdmissionContext deferring = context_;
  deferring.may_preempt = false;
  deferring.spare = &spare;
  std::optional<cache::Nominations> booked;
  if (nodes != nullptr) {
    booked.emplace(nodes->cluster());
    for (const Booking* booking : bookings_) booked->add(booking->nominees);
  }
  AssignmentResult beside = assign(deferring, nodes);
  if (!beside.assignment) explain(beside.inadmissible, first_in_the_way_of(result.assignment.value(), nodes));
  return beside;
}

// `wanted` is what it would have had without the bookings.
const Booking& BackfillCheck::first_in_the_way_of(const Assignment& wanted, const cache::NodeState* nodes) const {
  std::set<cache::NodeId> planned;
  for (const cache::Plan::PodSet& set : wanted.plan.pod_sets) {
    for (const Name& node : set.nodes) planned.insert(nodes->cluster().find(node)->id);
  }
  const auto shares_a_node = [&](const Booking* booking) {
    return std::ranges::any_of(booking->places,
                               [&](const cache::PodPlacement& place) { return planned.contains(place.node); });
  };
  const cache::QuotaTree& projected = context_.queues.projected_quota();
  const auto shares_quota = [&](const Booking* booking) {
    return projected.root_of(booking->queue) == projected.root_of(wanted.admission.cluster_queue);
  };
  if (head_ != nullptr && (nodes == nullptr || shares_a_node(head_))) return *head_;
  auto found = std::ranges::find_if(bookings_, shares_a_node);
  if (found == bookings_.end()) found = std::ranges::find_if(bookings_, shares_quota);
  return found == bookings_.end() ? *bookings_.front() : **found;
}

// Those that start earlier are taken to be still running when a later one does.
template <typename Test>
bool BackfillCheck::at_every_start(Test test) const {
  cache::QuotaTree& projected = context_.queues.projected_quota();
  bool has_judged_all_at_once = false;
  for (const Booking* booking : bookings_) {
    // All those without a start come to the same.
    if (!booking->start && std::exchange(has_judged_all_at_once, true)) continue;
    cache::QuotaTrial then(projected);
    for (const auto& [queue, usage] : booking->freed) then.release(queue, usage);
    for (const Booking* other : bookings_) {
      if (!booking->start || other->start <= booking->start) then.charge(other->queue, other->usage);
    }
    if (!test(*projected.queue(context_.entry.accounting.cluster_queue))) return false;
  }
  return true;
}

AdmissionContext::Spare BackfillCheck::spare_quota() const {
  AdmissionContext::Spare spare;
  at_every_start([&](const cache::QuotaNode& queue) {
    for (const auto& [key, account] : queue.accounts) {
      api::Total& least = spare.try_emplace(key, account.available()).first->second;
      least = std::min(least, account.available());
    }
    return true;
  });
  return spare;
}

bool BackfillCheck::leaves_hope(cache::Inadmissibility& inadmissible, const cache::Cluster& cluster) const {
  const auto is_made_up = [&](const cache::Shortfall& shortfall) {
    return context_.available(shortfall.key) >= shortfall.needed && at_every_start([&](const cache::QuotaNode& queue) {
             return queue.find(shortfall.key)->available() >= shortfall.needed;
           });
  };
  if (std::ranges::any_of(inadmissible.shortfalls, is_made_up)) return true;
  if (inadmissible.capacity_hints.empty()) return false;
  Assumptions beside;
  for (const Booking* booking : bookings_) beside.booked.emplace_back(booking->nominees);
  return std::ranges::any_of(inadmissible.capacity_hints,
                             [&](cache::CapacityHint& hint) { return may_fit(cluster, hint, beside); });
}

// The message names no time, or every waiter's status would be written again whenever that changed.
void BackfillCheck::explain(cache::Inadmissibility& inadmissible, const Booking& booking) const {
  const std::string owner = booking.owner.string();
  inadmissible.remark = &booking == head_
                            ? fmt::format(
                                  "The rest is booked for Workload {}, the head of its ClusterQueue: only one whose "
                                  "time limit ends it before that starts may pass",
                                  owner)
                            : fmt::format(
                                  "The rest is kept for Workload {}, which has waited long: only one whose time "
                                  "limit ends it before that starts may use it",
                                  owner);
  inadmissible.hold_owner = booking.owner;
  inadmissible.blocked_by_hold = true;
}

}  // namespace berth::scheduler
