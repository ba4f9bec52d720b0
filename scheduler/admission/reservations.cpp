#include "scheduler/admission/reservations.h"

#include <algorithm>
#include <unordered_set>

namespace berth::scheduler {
namespace {

using cache::Change;
using cache::WorkloadEntry;

constexpr api::Duration rest = std::chrono::minutes{1};

// After a restart, and for one that was told the cause of another of its shape, the stored condition knows.
api::Time roomless_since(const Applicant& applicant) {
  if (applicant.entry.roomless_since) return *applicant.entry.roomless_since;
  const api::Condition* told = applicant.entry.workload->status.conditions.if_false(api::condition::quota_reserved);
  if (told == nullptr) return applicant.now;
  // Its latest cause may not be stored yet.
  const api::Name& cause = applicant.entry.wait ? applicant.entry.wait->message : told->message;
  return cause.str().contains(no_room_on_the_nodes) ? told->since : applicant.now;
}

// Null unless it still stands in line at that rank, and has claimed nothing.
const WorkloadEntry* still_waiting(const api::ObjectKey& key, const cache::Rank& rank,
                                   const cache::QueueState& queues) {
  const WorkloadEntry* entry = queues.find(key);
  return entry != nullptr && entry->filing.place && entry->filing.rank == rank && !entry->claim ? entry : nullptr;
}

bool may_start_next(const WorkloadEntry& entry, cache::QueueState& queues) {
  const api::Name& queue = entry.filing.cluster_queue;
  return !queues.catalog().cluster_queues.named(queue)->spec.strict_fifo || queues.first_in(queue) == &entry;
}

api::Name describe(const Booking& booking, api::Time now) {
  const std::string start = describe_start(booking, now);
  return "Room is kept for it as it frees" + (start.empty() ? "" : ". " + start);
}

}  // namespace

void Reservations::note_roomless(const Applicant& applicant, cache::Blocker& blocker) {
  const api::ObjectKey& key = applicant.entry.workload->meta.key;
  const api::Time since = roomless_since(applicant);
  applicant.queues.note_roomless(key, since);
  if (const api::Time due = since + config_.scheduler.reserve_after; due > applicant.now) return blocker.retry_by(due);

  const cache::Filing& filing = applicant.entry.filing;
  const auto goes_before = [&](const Held& held) {
    return held.booking.queue == filing.cluster_queue && held.rank <= filing.rank;
  };
  const Overdue& waiter = overdue_.try_emplace(filing.rank, key).first->second;
  outdated_ |= waiter.rests_until <= applicant.now && std::ranges::none_of(held_, goes_before);
}

// A pod that is added by Berth has left the bookings alone, and one that another scheduler adds is found out later.
void Reservations::hear(cache::Changes changes, bool quota_eased) {
  outdated_ |= quota_eased || !changes.without(Change::PodAdded).empty();
  if (changes.intersects(Change::Node)) end_rests();
}

void Reservations::end_rests() {
  for (auto& [rank, waiter] : overdue_) waiter.rests_until = {};
}

void Reservations::review(const api::Name& queue, cache::QueueState& queues) {
  const auto held = std::ranges::find(held_, queue, [](const Held& each) { return each.booking.queue; });
  if (held == held_.end()) return;
  const WorkloadEntry* entry = still_waiting(held->key, held->rank, queues);
  if (entry != nullptr && entry->filing.cluster_queue == queue && may_start_next(*entry, queues)) return;
  outdated_ = true;
  // Its room may be what another lacked.
  end_rests();
}

bool Reservations::keep_up(cache::QueueState& queues, cache::NodeState& nodes, api::Time now) {
  if (!std::exchange(outdated_, false) || overdue_.empty()) return false;
  const std::vector<Held> before = std::exchange(held_, book_all(queues, nodes, now));
  for (const Held& held : before) {
    if (booking_of(held.key) == nullptr) queues.tell_prospects(held.key, {});
  }
  for (const Held& held : held_) queues.tell_prospects(held.key, describe(held.booking, now));

  std::vector<cache::Footing> kept;
  for (const Held& held : held_) kept.insert(kept.end(), held.booking.nominees.begin(), held.booking.nominees.end());
  nodes.keep_room(std::move(kept));
  const auto has_loosened = [&](const Held& held) {
    const Booking* booking = booking_of(held.key);
    return booking == nullptr || booking->is_looser_than(held.booking);
  };
  if (before.size() == held_.size() && std::ranges::none_of(before, has_loosened)) return false;
  queues.wake_deferring({});
  nodes.wake_pods_for_room();
  return true;
}

std::vector<Reservations::Held> Reservations::book_all(cache::QueueState& queues, cache::NodeState& nodes,
                                                       api::Time now) {
  std::erase_if(overdue_,
                [&](const auto& each) { return still_waiting(each.second.key, each.first, queues) == nullptr; });
  std::vector<Held> held;
  std::unordered_set<api::Name> served;
  cache::Nominations earlier(nodes.cluster());
  for (auto& [rank, waiter] : overdue_) {
    const WorkloadEntry& entry = *queues.find(waiter.key);
    if (waiter.rests_until > now || served.contains(entry.filing.cluster_queue) || !may_start_next(entry, queues))
      continue;
    std::optional<Booking> booking = book({entry, queues, config_, now}, nodes, waiter);
    if (!booking) continue;
    served.insert(booking->queue);
    earlier.add(held.emplace_back(waiter.key, rank, *std::move(booking)).booking.places);
  }
  return held;
}

// One that has a booking may have lent its quota to those that end in time.
std::optional<Booking> Reservations::book(const Applicant& applicant, cache::NodeState& nodes, Overdue& waiter) const {
  Forecaster forecaster(applicant, nodes);
  const Booking* last = booking_of(waiter.key);
  const bool has_quota = forecaster.has_quota();
  if (!has_quota && last == nullptr) return std::nullopt;
  std::optional<Booking> booking = forecaster.by_time_limits();
  if (booking || !has_quota) return booking;
  booking = forecaster.open_ended(FlavorQuery::Reach::Free,
                                  last != nullptr ? last->nominees : std::span<const cache::Footing>());
  if (!booking) waiter.rests_until = applicant.now + rest;
  return booking;
}

const Booking* Reservations::booking_of(const api::ObjectKey& workload) const {
  const auto found = std::ranges::find(held_, workload, &Held::key);
  return found == held_.end() ? nullptr : &found->booking;
}

// It does not bind those that stand before it in line, or could evict it once it had started.
bool Reservations::binds(const Held& held, const Applicant& applicant) const {
  const cache::Filing& own = applicant.entry.filing;
  if (own.cluster_queue == held.booking.queue || overdue_.contains(own.rank)) {
    if (own.rank <= held.rank) return false;
  }
  const cache::QuotaTree& outlook = applicant.queues.outlook();
  const bool could_reclaim = held.booking.borrows && own.cluster_queue != held.booking.queue &&
                             outlook.root_of(own.cluster_queue) == outlook.root_of(held.booking.queue) &&
                             cache::may_evict(applicant.queue().spec.preemption.reclaim, own.rank, held.rank);
  return own.rank.priority <= held.rank.priority && !could_reclaim;
}

std::vector<const Booking*> Reservations::binding_on(const Applicant& applicant) const {
  std::vector<const Booking*> bookings;
  for (const Held& held : held_) {
    if (binds(held, applicant)) bookings.push_back(&held.booking);
  }
  return bookings;
}

}  // namespace berth::scheduler
