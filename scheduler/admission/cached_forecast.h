#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "scheduler/admission/forecast.h"
#include "scheduler/admission/hold_limits.h"

namespace berth::scheduler {

// A booking that is kept from one change to the next. Most changes can neither spoil it nor better it, and telling so
// costs far less than booking again.
class CachedForecast {
 public:
  // For one that has just been made, once its trials are over.
  CachedForecast(Booking booking, const AdmissionContext& context, cache::NodeState& nodes);

  const Booking& booking() const { return booking_; }
  void hear(cache::ClusterEvents events);
  // Brings it up to date. False if it must be made again. It was booked around the places of `earlier`, whose nodes
  // are marked in the cluster whenever they move.
  bool renew(const AdmissionContext& context, cache::NodeState& nodes, std::span<const Booking* const> earlier);
  // For one that `renew` has refused. Whether it stays in place of `fresh`, which is worse only since a booked node is
  // cordoned or not ready. It does so for `scheduler.replanTimeout`.
  bool outlasts(const std::optional<Booking>& fresh, const AdmissionContext& context, const cache::Cluster& cluster,
                BookingDeadlines& deadlines);

 private:
  bool renew_quota(cache::QueueState& queues);
  bool renew_room(const cache::QueueState& queues, cache::NodeState& nodes, std::span<const Booking* const> earlier);
  // The last moment at which a start would be sooner.
  Time just_before() const;

  Booking booking_;
  // Without a time to count on, it would move to any place that frees.
  std::vector<cache::CapacityHint> free_places_;
  std::size_t shape_;
  std::uint64_t upheavals_;
  cache::NodeChangeLog::Reader reader_;
  bool is_spoilt_ = false;
  // Since when it has outlasted a node's absence.
  std::optional<Time> outlasting_since_;
};

// The nodes of the bookings that have ended or been made again: by the ClusterQueue that they bound, or under an empty
// name for those that bound all.
using Releases = std::map<Name, std::vector<cache::NodeId>>;

void release(const Booking& booking, std::vector<cache::NodeId>& nodes);

}  // namespace berth::scheduler
