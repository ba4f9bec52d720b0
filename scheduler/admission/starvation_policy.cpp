#include "scheduler/admission/starvation_policy.h"

#include <algorithm>
#include <utility>

namespace berth::scheduler {
namespace {

using cache::ClusterEvent;
using cache::WorkloadInfo;

constexpr Duration retry_interval = std::chrono::minutes{1};

// After a restart, and for one that was told the cause of another of its shape, the stored condition knows.
Time lacks_room_since(const AdmissionContext& context) {
  if (context.entry.lacks_room_since) return *context.entry.lacks_room_since;
  const api::Condition* told = context.entry.workload->status.conditions.if_false(api::condition::quota_reserved);
  if (told == nullptr) return context.now;
  // Its latest cause may not be stored yet.
  const Name& cause = context.entry.pending_reason ? context.entry.pending_reason->message : told->message;
  return cause.str().contains(no_room_on_the_nodes) ? told->since : context.now;
}

// Null unless it still stands in line at that rank, and has claimed nothing.
const WorkloadInfo* still_waiting(const api::ObjectKey& key, const cache::QueueOrder& rank,
                                  const cache::QueueState& queues) {
  const WorkloadInfo* entry = queues.find(key);
  return entry != nullptr && entry->accounting.queued && entry->accounting.order == rank && !entry->nomination
             ? entry
             : nullptr;
}

bool may_start_next(const WorkloadInfo& entry, cache::QueueState& queues) {
  const Name& queue = entry.accounting.cluster_queue;
  return !queues.catalog().cluster_queues.named(queue)->spec.strict_fifo || queues.first_in(queue) == &entry;
}

bool has_quota_for(const cache::Usage& usage, const AdmissionContext& context) {
  return std::ranges::all_of(usage, [&](const auto& charge) {
    api::Total needed = 0;
    for (const auto& [key, amount] : usage) needed += key == charge.first ? amount : 0;
    return needed == 0 || needed <= context.available(charge.first);
  });
}

// A booking does not bind one of higher priority, or one that could evict its Workload once that had started.
bool is_outranked(const Booking& booking, const cache::QueueOrder& rank, const AdmissionContext& context) {
  const cache::Accounting& own = context.entry.accounting;
  if (own.order.priority > rank.priority) return true;
  const cache::QuotaTree& projected = context.queues.projected_quota();
  return booking.borrows && own.cluster_queue != booking.queue &&
         cache::may_evict(context.queue().spec.preemption.reclaim, own.order, rank) &&
         projected.root_of(own.cluster_queue) == projected.root_of(booking.queue);
}

Name describe(const Booking& booking, Time now) {
  const std::string start = describe_start(booking, now);
  return "Room is kept for it as it frees" + (start.empty() ? "" : ". " + start);
}

}  // namespace

// One look at all that are overdue, in their order.
class StarvationPolicy::Round {
 public:
  Round(StarvationPolicy& all, cache::QueueState& queues, cache::NodeState& nodes, Time now)
      : all_(all),
        queues_(queues),
        nodes_(nodes),
        now_(now),
        before_(std::exchange(all.held_, {})),
        seated_(nodes.cluster()) {}

  // Returns whether anything changed.
  bool run() && {
    for (const Held& held : before_) {
      if (still_waiting(held.key(), held.order, queues_) != nullptr) continue;
      end(held);
      queues_.tell_prospects(held.key(), {});
      queues_.retell(held.key());
    }
    const bool upheaval =
        std::exchange(all_.upheavals_, queues_.forecast_generation()) != queues_.forecast_generation();
    for (auto next = all_.overdue_.begin(); next != all_.overdue_.end();) {
      auto& [rank, waiter] = *next;
      if (upheaval) waiter.shortfalls.clear();
      const WorkloadInfo* entry = still_waiting(waiter.key, rank, queues_);
      if (entry != nullptr) serve({*entry, queues_, all_.config_, now_}, waiter);
      if (entry != nullptr && waiter.has_lapsed && may_start_next(*entry, queues_))
        lapsed_in_.push_back(entry->accounting.cluster_queue);
      next = entry == nullptr ? all_.overdue_.erase(next) : std::next(next);
    }
    return changed_;
  }

 private:
  void serve(const AdmissionContext& context, Overdue& waiter) {
    const cache::Accounting& accounting = context.entry.accounting;
    const auto found = std::ranges::find(before_, accounting.order, &Held::order);
    Held* last = found == before_.end() ? nullptr : &*found;
    const bool has_turn = waiter.rests_until <= now_ && std::ranges::count(lapsed_in_, accounting.cluster_queue) == 0 &&
                          std::ranges::count(earlier_, accounting.cluster_queue, &Booking::queue) == 0 &&
                          may_start_next(context.entry, queues_);
    if (has_turn && last != nullptr && renew(*last, context)) return keep(found);

    std::optional<Booking> booking = has_turn ? book(context, waiter, last) : std::nullopt;
    if (has_turn && last != nullptr && last->standing.outlasts(booking, context, nodes_.cluster(), all_.deadlines_)) {
      waiter.rests_until = {};
      announce(last->booking());
      return keep(found);
    }
    const bool lapses = booking && !all_.deadlines_.lets_stand(*booking, context, nodes_.cluster());
    if (lapses) {
      booking.reset();
      waiter.rests_until = now_ + retry_interval;
    }
    const bool is_judged = has_turn || waiter.rests_until <= now_;
    if (is_judged && std::exchange(waiter.has_lapsed, lapses) && !lapses) queues_.tell_prospects(waiter.key, {});
    replace(last, std::move(booking), context);
    if (lapses) queues_.tell_prospects(waiter.key, describe_lapse(context));
  }

  void keep(std::list<Held>::iterator held) {
    all_.held_.splice(all_.held_.end(), before_, held);
    earlier_.push_back(&held->booking());
  }

  // Either may be missing.
  void replace(const Held* last, std::optional<Booking> booking, const AdmissionContext& context) {
    if (last == nullptr && !booking) return;
    if (last == nullptr || !booking || !booking->keeps_the_same_as(last->booking())) {
      if (last != nullptr) end(*last);
      if (booking) announce(*booking);
    }
    const api::ObjectKey& key = context.entry.workload->meta.key;
    queues_.tell_prospects(key, booking ? describe(*booking, now_) : Name());
    if (!booking) return queues_.retell(key);
    all_.held_.emplace_back(context.entry.accounting.order, CachedForecast(*std::move(booking), context, nodes_));
    earlier_.push_back(&all_.held_.back().booking());
  }

  bool renew(Held& held, const AdmissionContext& context) {
    return held.booking().queue == context.entry.accounting.cluster_queue &&
           held.standing.renew(context, nodes_, earlier_) &&
           (held.booking().start || has_quota_for(held.booking().usage, context)) &&
           all_.deadlines_.lets_stand(held.booking(), context, nodes_.cluster());
  }

  // One that has a booking may have lent its quota to those that end in time.
  std::optional<Booking> book(const AdmissionContext& context, Overdue& waiter, const Held* last) {
    const auto is_made_up = [&](const cache::Shortfall& each) { return context.available(each.key) >= each.needed; };
    if (last == nullptr && !waiter.shortfalls.empty() && std::ranges::none_of(waiter.shortfalls, is_made_up))
      return std::nullopt;
    Forecaster forecaster(context, nodes_);
    const auto lack = forecaster.lack_of_quota();
    waiter.shortfalls = lack.value_or(std::vector<cache::Shortfall>());
    if (lack && last == nullptr) return std::nullopt;

    for (; seated_count_ < earlier_.size(); ++seated_count_) seated_.add(earlier_[seated_count_]->places);
    std::optional<Booking> booking = forecaster.by_time_limits();
    if (booking || lack) return booking;
    booking =
        forecaster.open_ended(FlavorQuery::QuotaScope::Free,
                              last != nullptr ? last->booking().nominees : std::span<const cache::PodPlacement>());
    if (!booking) waiter.rests_until = now_ + retry_interval;
    return booking;
  }

  void announce(const Booking& booking) {
    changed_ = true;
    for (const cache::PodPlacement& place : booking.places) nodes_.cluster().mark_changed(place.node);
  }

  void end(const Held& held) {
    announce(held.booking());
    release(held.booking(), all_.releases_[{}]);
    nodes_.note_room_freed_for_pods();
  }

  StarvationPolicy& all_;
  cache::QueueState& queues_;
  cache::NodeState& nodes_;
  Time now_;
  std::list<Held> before_;
  // The bookings that this round has kept or made so far.
  std::vector<const Booking*> earlier_;
  // The ClusterQueues whose booking has lapsed. It does not pass to the next in line, or it would never be down.
  std::vector<Name> lapsed_in_;
  // The places of the first of `earlier_`. They are needed only to make a booking.
  cache::Nominations seated_;
  std::size_t seated_count_ = 0;
  bool changed_ = false;
};

void StarvationPolicy::note_roomless(const AdmissionContext& context, cache::Inadmissibility& inadmissible) {
  const api::ObjectKey& key = context.entry.workload->meta.key;
  const Time since = lacks_room_since(context);
  context.queues.note_roomless(key, since);
  if (const Time due = since + config_.scheduler.reserve_after; due > context.now) return inadmissible.retry_by(due);

  const cache::Accounting& accounting = context.entry.accounting;
  const auto goes_before = [&](const Held& held) {
    return held.booking().queue == accounting.cluster_queue && held.order <= accounting.order;
  };
  const auto [listed, is_new] = overdue_.try_emplace(accounting.order, key);
  // From now on, the bookings of those that stand behind it do not bind it.
  if (is_new && inadmissible.blocked_by_hold) inadmissible.retry_by(context.now);
  Overdue& waiter = listed->second;
  waiter.shortfalls.clear();
  outdated_ |= waiter.rests_until <= context.now && std::ranges::none_of(held_, goes_before);
}

// A pod that is added by Berth has left the bookings alone, and one that another scheduler adds is found out later.
void StarvationPolicy::hear(cache::ClusterEvents events, bool quota_eased) {
  outdated_ |= quota_eased || !events.without(ClusterEvent::PodAdded).empty();
  if (events.intersects(ClusterEvent::NodeChanged)) end_rests();
  for (Held& held : held_) held.standing.hear(events);
}

void StarvationPolicy::end_rests() {
  for (auto& [rank, waiter] : overdue_) waiter.rests_until = {};
}

void StarvationPolicy::review(const Name& queue, cache::QueueState& queues) {
  const auto held = std::ranges::find(held_, queue, [](const Held& each) { return each.booking().queue; });
  if (held == held_.end()) return;
  const WorkloadInfo* entry = still_waiting(held->key(), held->order, queues);
  if (entry != nullptr && entry->accounting.cluster_queue == queue && may_start_next(*entry, queues)) return;
  outdated_ = true;
  // Its room may be what another lacked.
  end_rests();
}

bool StarvationPolicy::keep_up(cache::QueueState& queues, cache::NodeState& nodes, Time now) {
  if (!std::exchange(outdated_, false) || overdue_.empty() || !Round(*this, queues, nodes, now).run()) return false;
  std::vector<cache::PodPlacement> kept;
  for (const Held& held : held_) std::ranges::copy(held.booking().nominees, std::back_inserter(kept));
  nodes.keep_room(std::move(kept));
  return true;
}

const Booking* StarvationPolicy::booking_of(const api::ObjectKey& workload) const {
  const auto found = std::ranges::find(held_, workload, &Held::key);
  return found == held_.end() ? nullptr : &found->booking();
}

// A booking does not bind those that stand before it in its own line, or have waited long themselves and stand before
// it.
std::vector<const Booking*> StarvationPolicy::binding_on(const AdmissionContext& context) const {
  const cache::Accounting& own = context.entry.accounting;
  const bool is_overdue = overdue_.contains(own.order);
  std::vector<const Booking*> bookings;
  bookings.reserve(held_.size());
  for (const Held& held : held_) {
    const bool stands_before = (is_overdue || own.cluster_queue == held.booking().queue) && own.order <= held.order;
    if (!stands_before && !is_outranked(held.booking(), held.order, context)) bookings.push_back(&held.booking());
  }
  return bookings;
}

}  // namespace berth::scheduler
