#include "scheduler/admission/cached_forecast.h"

#include <algorithm>

#include "scheduler/framework/capacity.h"

namespace berth::scheduler {
namespace {

using Places = std::vector<std::span<const cache::PodPlacement>>;

// It errs on the side of yes.
bool may_be_gone_by(Time time, const api::Pod& pod, const cache::QueueState& queues, const cache::NodeState& nodes) {
  if (pod.meta.deleted) return true;
  if (pod.workload.empty()) return nodes.is_assumed_evicted(pod);
  const cache::WorkloadInfo* owner = queues.find({pod.meta.key.ns, pod.workload});
  if (owner == nullptr) return true;
  const cache::Accounting& accounting = owner->accounting;
  return !accounting.holds_quota() || accounting.usage_state != cache::Accounting::UsageState::Active ||
         (accounting.ends && *accounting.ends <= time);
}

Places places_of(std::span<const Booking* const> bookings) {
  Places places;
  places.reserve(bookings.size() + 1);
  for (const Booking* booking : bookings) places.emplace_back(booking->places);
  return places;
}

// Whether their node, once it has drained, is sure to have room for these places beside the earlier bookings' own.
bool would_hold(std::span<const cache::PodPlacement> places, const cache::QueueState& queues,
                const cache::Cluster& cluster, std::span<const Booking* const> earlier) {
  const auto& [pod, node] = places.front();
  const auto is_alike = [&](const cache::PodPlacement& place) { return place.pod->pod_set == pod->pod_set; };
  const bool is_plain =
      pod->rules().ports.empty() && pod->rules().affinity.empty() && cluster[node].unreadable_pods == 0;
  cache::CapacityHint hint{.pod = pod, .missing = std::ssize(places), .changed = {node}};
  const auto ends = [&](const api::Pod& other) { return !is_endless(other, queues); };
  return is_plain && std::ranges::all_of(places, is_alike) && may_fit(cluster, hint, {places_of(earlier), ends});
}

}  // namespace

CachedForecast::CachedForecast(Booking booking, const AdmissionContext& context, cache::NodeState& nodes)
    : booking_(std::move(booking)),
      shape_(context.entry.accounting.queued.value().equivalence_hash),
      upheavals_(context.queues.forecast_generation()) {
  std::ignore = nodes.cluster().catch_up(reader_);
  for (const cache::PodPlacement& place : booking_.start ? std::span<const cache::PodPlacement>() : booking_.places) {
    const auto is_alike = [&](const cache::CapacityHint& hint) { return hint.pod->pod_set == place.pod->pod_set; };
    if (std::ranges::none_of(free_places_, is_alike)) free_places_.push_back({.pod = place.pod});
  }
}

void CachedForecast::hear(cache::ClusterEvents events) {
  is_spoilt_ |= events.intersects(booking_.sooner.events | cache::ClusterEvent::ResourceQuota);
}

bool CachedForecast::renew(const AdmissionContext& context, cache::NodeState& nodes,
                           std::span<const Booking* const> earlier) {
  is_spoilt_ = is_spoilt_ || context.now >= booking_.good_until || context.queues.forecast_generation() != upheavals_ ||
               context.entry.accounting.queued.value().equivalence_hash != shape_ ||
               !renew_room(context.queues, nodes, earlier) || !renew_quota(context.queues);
  return !is_spoilt_;
}

bool CachedForecast::outlasts(const std::optional<Booking>& fresh, const AdmissionContext& context,
                              const cache::Cluster& cluster, BookingDeadlines& deadlines) {
  const bool is_as_good = fresh && (!booking_.start || (fresh->start && *fresh->start <= *booking_.start));
  const auto is_out = [&](const cache::PodPlacement& place) {
    return cluster[place.node].node && !suits(*place.pod, cluster[place.node]);
  };
  if (is_as_good || context.entry.accounting.queued.value().equivalence_hash != shape_ ||
      context.entry.accounting.cluster_queue != booking_.queue || std::ranges::none_of(booking_.places, is_out))
    return false;
  outlasting_since_ = outlasting_since_.value_or(context.now);
  const Time end = *outlasting_since_ + context.config.scheduler.replan_timeout;
  if (end <= context.now) return false;
  deadlines.note(end);
  // Work that ends early meanwhile is not to be counted as freed twice, nor left to others.
  if (booking_.start) booking_.freed = freed_by(*booking_.start, context.queues);
  booking_.nominees = booking_.places;
  return true;
}

Time CachedForecast::just_before() const { return booking_.start ? *booking_.start - Time::duration{1} : Time::max(); }

bool CachedForecast::renew_room(const cache::QueueState& queues, cache::NodeState& nodes,
                                std::span<const Booking* const> earlier) {
  if (booking_.places.empty() && booking_.sooner.capacity_hints.empty()) return true;
  const auto changed = nodes.cluster().catch_up(reader_);
  if (!changed) return false;
  if (changed->empty()) return true;
  const auto is_upset = [&](cache::NodeId node) {
    const std::span<const cache::PodPlacement> places =
        std::ranges::equal_range(booking_.places, node, {}, &cache::PodPlacement::node);
    return !places.empty() && (booking_.start || !would_hold(places, queues, nodes.cluster(), earlier));
  };
  if (std::ranges::any_of(*changed, is_upset)) return false;

  const auto is_granted = [&](std::vector<cache::CapacityHint>& hints, Places booked, Time by) {
    const Assumptions assumptions{std::move(booked),
                                  [&](const api::Pod& pod) { return may_be_gone_by(by, pod, queues, nodes); }};
    return std::ranges::any_of(hints, [&](cache::CapacityHint& hint) {
      hint.changed.insert(hint.changed.end(), changed->begin(), changed->end());
      return may_fit(nodes.cluster(), hint, assumptions);
    });
  };
  Places booked = places_of(earlier);
  if (is_granted(booking_.sooner.capacity_hints, booked, just_before())) return false;
  booked.emplace_back(booking_.places);
  return !is_granted(free_places_, std::move(booked), Time::min());
}

bool CachedForecast::renew_quota(cache::QueueState& queues) {
  cache::QuotaTree& projected = queues.projected_quota();
  if (!booking_.sooner.shortfalls.empty()) {
    cache::QuotaTrial sooner(projected);
    for (const auto& [queue, usage] : freed_by(just_before(), queues)) sooner.release(queue, usage);
    const auto is_made_up = [&](const cache::Shortfall& shortfall) {
      const cache::Account* account = projected.account(booking_.queue, shortfall.key);
      return account != nullptr && account->available() >= shortfall.needed;
    };
    if (std::ranges::any_of(booking_.sooner.shortfalls, is_made_up)) return false;
  }

  if (booking_.start) booking_.freed = freed_by(*booking_.start, queues);
  cache::QuotaTrial then(projected);
  for (const auto& [queue, usage] : booking_.freed) then.release(queue, usage);
  then.charge(booking_.queue, booking_.usage);
  bool borrows = false;
  for (const auto& [key, amount] : booking_.usage) {
    if (amount == 0) continue;
    const cache::Account& account = *projected.account(booking_.queue, key);
    if (booking_.start && account.available() < 0) return false;
    borrows |= account.borrowed() > 0;
  }
  return borrows == booking_.borrows;
}

void release(const Booking& booking, std::vector<cache::NodeId>& nodes) {
  for (const cache::PodPlacement& place : booking.places) nodes.push_back(place.node);
}

}  // namespace berth::scheduler
