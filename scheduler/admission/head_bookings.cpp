#include "scheduler/admission/head_bookings.h"

#include <algorithm>

namespace berth::scheduler {
namespace {

using namespace std::chrono_literals;

constexpr api::Duration round_interval = 1s;
// Each is some twenty times what the booking took.
constexpr api::Duration rest_per_booking = 10ms;
constexpr api::Duration rest_per_pod = 10us;

}  // namespace

// A preemptor's claim keeps all that it needs.
void HeadBookings::review(const api::Name& queue, cache::QueueState& queues) {
  const cache::WorkloadEntry* first = queues.first_in(queue);
  if (first != nullptr && first->claim) first = nullptr;
  if (const auto known = by_queue_.find(queue); known != by_queue_.end()) {
    if (first != nullptr && first->workload->meta.uid == known->second.uid) return;
    if (reservations_.booking_of(known->second.key) == nullptr) queues.tell_prospects(known->second.key, {});
    if (known->second.binding) queues.wake_deferring(queue);
    by_queue_.erase(known);
  }
  if (first == nullptr || !first->wait) return;
  const Head& head = by_queue_[queue] = {.key = first->workload->meta.key, .uid = first->workload->meta.uid};
  if (is_worth_booking(head, queues) && std::ranges::count(due_, queue) == 0) due_.push_front(queue);
}

bool HeadBookings::is_worth_booking(const Head& head, const cache::QueueState& queues) const {
  return head.binding || (clock_ == Clock::Real && (head.booking || !queues.endings().empty()));
}

bool HeadBookings::wants_a_round(const cache::QueueState& queues) const {
  return last_round_ != changes_ &&
         std::ranges::any_of(by_queue_, [&](const auto& each) { return is_worth_booking(each.second, queues); });
}

void HeadBookings::keep_up(cache::QueueState& queues, cache::NodeState& nodes, api::Time now) {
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
    const auto effort = static_cast<std::int64_t>(book(head->second, queues, nodes, now));
    if (clock_ == Clock::Real) rests_until_ = now + rest_per_booking + (rest_per_pod * effort);
  }
}

std::optional<api::Time> HeadBookings::next_alarm(const cache::QueueState& queues) const {
  if (!due_.empty()) return rests_until_;
  return wants_a_round(queues) ? std::optional(next_round_) : std::nullopt;
}

std::size_t HeadBookings::book(Head& head, cache::QueueState& queues, cache::NodeState& nodes, api::Time now) {
  head.made_at = changes_;
  const cache::WorkloadEntry* entry = queues.find(head.key);
  if (entry == nullptr || !entry->filing.place || reservations_.booking_of(head.key) != nullptr) {
    head.booking.reset();
    return 0;
  }
  const Applicant applicant{*entry, queues, config_, now};
  // What is kept for others is not to be counted on.
  cache::Nominations kept(nodes.cluster());
  for (const Booking* other : reservations_.binding_on(applicant)) kept.add(other->places);

  Forecaster forecaster(applicant, nodes);
  const bool has_hope = forecaster.has_hope();
  std::optional<Booking> booking = has_hope ? forecaster.by_time_limits() : std::nullopt;
  if (has_hope && !booking && head.binding) {
    booking = forecaster.open_ended(FlavorQuery::Reach::Possible,
                                    head.booking ? head.booking->nominees : std::span<const cache::Footing>());
  }
  const bool loosened = head.booking && (!booking || booking->is_looser_than(*head.booking));
  if (loosened && head.binding) queues.wake_deferring(entry->filing.cluster_queue);
  head.booking = std::move(booking);
  queues.tell_prospects(head.key, head.booking ? describe_start(*head.booking, now) : "");
  return forecaster.effort();
}

std::span<const cache::Footing> HeadBookings::booked_in(const api::Name& queue) const {
  const auto found = by_queue_.find(queue);
  const bool is_fresh = found != by_queue_.end() && found->second.booking && found->second.made_at == changes_;
  return is_fresh ? found->second.booking->nominees : std::span<const cache::Footing>();
}

const Booking* HeadBookings::booking_ahead_of(const Applicant& applicant, cache::NodeState& nodes) {
  const auto found = by_queue_.find(applicant.entry.filing.cluster_queue);
  if (found == by_queue_.end()) return nullptr;
  Head& head = found->second;
  if (const Booking* reserved = reservations_.booking_of(head.key)) return reserved;
  if (!std::exchange(head.binding, true) || head.made_at != changes_)
    book(head, applicant.queues, nodes, applicant.now);
  return head.booking ? &*head.booking : nullptr;
}

}  // namespace berth::scheduler
