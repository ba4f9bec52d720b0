#pragma once

#include <list>
#include <map>
#include <vector>

#include "scheduler/admission/cached_forecast.h"

namespace berth::scheduler {

// Keeps room for the Workloads that have waited `reserveAfter` for nodes alone: in each ClusterQueue, for the first in
// line that would fit on empty nodes. Each books around those that stand before it, so no two wait for each other.
class StarvationPolicy {
 public:
  StarvationPolicy(const config::Configuration& config, Releases& releases, BookingDeadlines& deadlines)
      : config_(config), releases_(releases), deadlines_(deadlines) {}

  // For a Workload that has quota and is about to be parked for want of room.
  void note_roomless(const AdmissionContext& context, cache::Inadmissibility& inadmissible);
  void hear(cache::ClusterEvents events, bool quota_eased);
  // For a queue whose line has changed.
  void review(const Name& queue, cache::QueueState& queues);
  // An admission that may have taken what was booked.
  void outdate() { outdated_ = true; }
  // Has those that found no booking try again.
  void end_rests();
  // Looks at each booking if anything has happened since it last did. Returns whether one began, ended or was made
  // again.
  bool keep_up(cache::QueueState& queues, cache::NodeState& nodes, Time now);

  std::size_t size() const { return held_.size(); }
  // Null unless room is kept for it.
  const Booking* booking_of(const api::ObjectKey& workload) const;
  // Those that the applicant must leave alone, unless it ends in time. They last until the next `keep_up`.
  std::vector<const Booking*> binding_on(const AdmissionContext& context) const;

 private:
  struct Overdue {
    api::ObjectKey key;
    // It found no booking, and trying is dear.
    Time rests_until{};
    // It has no quota until one of these is made up.
    std::vector<cache::Shortfall> shortfalls;
    // The booking has lapsed, and the Workload's user has been told.
    bool has_lapsed = false;
  };
  struct Held {
    const Booking& booking() const { return standing.booking(); }
    const api::ObjectKey& key() const { return booking().owner; }

    cache::QueueOrder order;
    CachedForecast standing;
  };
  class Round;

  const config::Configuration& config_;
  Releases& releases_;
  BookingDeadlines& deadlines_;
  std::map<cache::QueueOrder, Overdue> overdue_;
  // In the order of their ranks.
  std::list<Held> held_;
  bool outdated_ = false;
  std::uint64_t upheavals_ = 0;
};

}  // namespace berth::scheduler
