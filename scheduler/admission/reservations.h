#pragma once

#include <map>
#include <vector>

#include "scheduler/admission/forecast.h"

namespace berth::scheduler {

// Keeps room for the Workloads that have waited `reserveAfter` for nodes alone: in each ClusterQueue, for the first in
// line that would fit on empty nodes. Each books around those that stand before it, so no two wait for each other.
class Reservations {
 public:
  explicit Reservations(const config::Configuration& config) : config_(config) {}

  // For a Workload that has quota and is about to be parked for want of room.
  void note_roomless(const Applicant& applicant, cache::Blocker& blocker);
  void hear(cache::Changes changes, bool quota_eased);
  // For a queue whose line has changed.
  void review(const api::Name& queue, cache::QueueState& queues);
  // An admission that may have taken what was booked.
  void outdate() { outdated_ = true; }
  // Books again if anything has happened since it last did. Returns whether a booking began, ended or moved.
  bool keep_up(cache::QueueState& queues, cache::NodeState& nodes, api::Time now);

  std::size_t size() const { return held_.size(); }
  // Null unless room is kept for it.
  const Booking* booking_of(const api::ObjectKey& workload) const;
  // Those that the applicant must leave alone, unless it ends in time. They last until the next `keep_up`.
  std::vector<const Booking*> binding_on(const Applicant& applicant) const;

 private:
  struct Overdue {
    api::ObjectKey key;
    // It found no booking, and trying is dear.
    api::Time rests_until{};
  };
  struct Held {
    api::ObjectKey key;
    cache::Rank rank;
    Booking booking;
  };

  std::vector<Held> book_all(cache::QueueState& queues, cache::NodeState& nodes, api::Time now);
  std::optional<Booking> book(const Applicant& applicant, cache::NodeState& nodes, Overdue& waiter) const;
  bool binds(const Held& held, const Applicant& applicant) const;
  void end_rests();

  const config::Configuration& config_;
  std::map<cache::Rank, Overdue> overdue_;
  // In the order of their ranks.
  std::vector<Held> held_;
  bool outdated_ = false;
};

}  // namespace berth::scheduler
