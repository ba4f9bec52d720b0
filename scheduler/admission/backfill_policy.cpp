#include "scheduler/admission/backfill_policy.h"

#include <algorithm>

namespace berth::scheduler {
namespace {

using namespace std::chrono_literals;

constexpr Duration round_interval = 1s;
// Each is some twenty times what the booking took.
constexpr Duration rest_per_booking = 10ms;
constexpr Duration rest_per_pod = 10us;

}  // namespace

// A preemptor's claim keeps all that it needs.
void BackfillPolicy::review(const Name& queue, cache::QueueState& queues) {
  const cache::WorkloadInfo* first = queues.first_in(queue);
  if (first != nullptr && first->nomination) first = nullptr;
  if (const auto known = by_queue_.find(queue); known != by_queue_.end()) {
    if (first != nullptr && first->workload->meta.uid == known->second.uid) return;
    if (reservations_.booking_of(known->second.key) == nullptr) queues.tell_prospects(known->second.key, {});
    queues.retell(known->second.key);
    end_booking(queue, known->second);
    by_queue_.erase(known);
  }
  if (first == nullptr || !first->pending_reason) return;
  const Head& head = by_queue_[queue] = {.key = first->workload->meta.key, .uid = first->workload->meta.uid};
  if (is_worth_booking(head, queues) && std::ranges::count(due_, queue) == 0) due_.push_front(queue);
}

void BackfillPolicy::hear(cache::ClusterEvents events, bool quota_eased) {
  if (quota_eased || !events.empty()) outdate();
  if (events.without(cache::ClusterEvent::PodAdded).empty()) return;
  for (auto& [queue, head] : by_queue_) {
    if (head.standing) head.standing->hear(events);
  }
}

// Those that would pass it defer to the room that is kept for it, if there is any.
void BackfillPolicy::end_booking(const Name& queue, Head& head) {
  if (head.binding) {
    std::vector<cache::NodeId>& nodes = releases_[queue];
    if (head.standing) release(head.standing->booking(), nodes);
    if (const Booking* reserved = reservations_.booking_of(head.key)) release(*reserved, nodes);
  }
  head.standing.reset();
}

bool BackfillPolicy::is_worth_booking(const Head& head, const cache::QueueState& queues) const {
  return head.binding || (clock_ == Clock::Real && (head.standing || !queues.endings().empty()));
}

bool BackfillPolicy::wants_a_round(const cache::QueueState& queues) const {
  return last_round_ != changes_ &&
         std::ranges::any_of(by_queue_, [&](const auto& each) { return is_worth_booking(each.second, queues); });
}

void BackfillPolicy::keep_up(cache::QueueState& queues, cache::NodeState& nodes, Time now) {
  if (due_.empty() && now >= next_round_ && last_round_ != changes_) {
    for (const auto& [queue, head] : by_queue_) {
      if (is_worth_booking(head, queues)) due_.push_back(queue);
    }
    last_round_ = changes_;
    if (clock_ == Clock::Real) next_round_ = now + round_interval;
  }
  for (; !due_.empty() && now >= rests_until_; due_.pop_front()) {
    const auto head = by_queue_.find(due_.front());
    if (head == by_queue_.end() || head->second.made_at == changes_) continue;
    const std::optional<std::size_t> effort = book(head->first, head->second, queues, nodes, now);
    if (effort && clock_ == Clock::Real)
      rests_until_ = now + rest_per_booking + (rest_per_pod * static_cast<std::int64_t>(*effort));
  }
}

void BackfillPolicy::book_all(cache::QueueState& queues, cache::NodeState& nodes, Time now) {
  for (auto& [queue, head] : by_queue_) book(queue, head, queues, nodes, now);
}

std::optional<Time> BackfillPolicy::next_alarm(const cache::QueueState& queues) const {
  if (!due_.empty()) return rests_until_;
  return wants_a_round(queues) ? std::optional(next_round_) : std::nullopt;
}

std::optional<std::size_t> BackfillPolicy::book(const Name& queue, Head& head, cache::QueueState& queues,
                                                cache::NodeState& nodes, Time now) {
  head.made_at = changes_;
  const cache::WorkloadInfo* entry = queues.find(head.key);
  if (entry == nullptr || !entry->accounting.queued || entry->nomination ||
      reservations_.booking_of(head.key) != nullptr) {
    if (head.standing) end_booking(queue, head);
    return std::nullopt;
  }
  const AdmissionContext context{*entry, queues, config_, now};
  // What is kept for others is not to be counted on.
  const std::vector<const Booking*> others = reservations_.binding_on(context);
  const auto stands = [&](const Booking& booking) {
    return !head.binding || deadlines_.lets_stand(booking, context, nodes.cluster());
  };
  if (head.standing && head.standing->renew(context, nodes, others) && stands(head.standing->booking()))
    return std::nullopt;
  cache::Nominations kept(nodes.cluster());
  for (const Booking* other : others) kept.add(other->places);

  Forecaster forecaster(context, nodes);
  const bool has_hope = forecaster.is_feasible();
  std::optional<Booking> booking = has_hope ? forecaster.by_time_limits() : std::nullopt;
  if (has_hope && !booking && head.binding) {
    booking =
        forecaster.open_ended(FlavorQuery::QuotaScope::IfAlone, head.standing ? head.standing->booking().nominees
                                                                              : std::span<const cache::PodPlacement>());
  }
  if (head.standing && head.standing->outlasts(booking, context, nodes.cluster(), deadlines_))
    return forecaster.effort();
  if (booking && !stands(*booking)) booking.reset();
  const bool has_lapsed = has_hope && entry->hold_timer.has_lapsed(now, config_.scheduler.hold_timeout);
  const Name start = booking ? describe_start(*booking, now) : "";
  queues.tell_prospects(head.key, start.empty() && has_lapsed ? describe_lapse(context) : start);
  if (head.standing && !(booking && booking->keeps_the_same_as(head.standing->booking()))) end_booking(queue, head);
  if (booking) head.standing.emplace(*std::move(booking), context, nodes);
  return forecaster.effort();
}

const Booking* BackfillPolicy::booking_in(const Name& queue) const {
  const auto found = by_queue_.find(queue);
  if (found == by_queue_.end()) return nullptr;
  const Head& head = found->second;
  if (const Booking* reserved = reservations_.booking_of(head.key)) return reserved;
  return head.standing && head.made_at == changes_ ? &head.standing->booking() : nullptr;
}

const Booking* BackfillPolicy::booking_ahead_of(const AdmissionContext& context, cache::NodeState& nodes) {
  const auto found = by_queue_.find(context.entry.accounting.cluster_queue);
  if (found == by_queue_.end()) return nullptr;
  auto& [queue, head] = *found;
  const bool was_binding = std::exchange(head.binding, true);
  if (!was_binding || head.made_at != changes_) book(queue, head, context.queues, nodes, context.now);
  return booking_in(queue);
}

}  // namespace berth::scheduler
