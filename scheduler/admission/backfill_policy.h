#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>

#include "scheduler/admission/starvation_policy.h"

namespace berth::scheduler {

// When and where the first Workload of each line can start: for backfill, and to tell its user.
// A booking is made afresh before anyone passes it. Otherwise that is done now and then, at a small share of the time.
class BackfillPolicy {
 public:
  BackfillPolicy(const config::Configuration& config, const StarvationPolicy& reservations, Releases& releases,
                 BookingDeadlines& deadlines, Clock clock)
      : config_(config), reservations_(reservations), releases_(releases), deadlines_(deadlines), clock_(clock) {}

  // For a queue whose line has changed.
  void review(const Name& queue, cache::QueueState& queues);
  // Quota or nodes have changed.
  void outdate() { ++changes_; }
  void hear(cache::ClusterEvents events, bool quota_eased);
  // Makes the next booking that is due, if there is time for it.
  void keep_up(cache::QueueState& queues, cache::NodeState& nodes, Time now);
  // Makes them all, however long that takes.
  void book_all(cache::QueueState& queues, cache::NodeState& nodes, Time now);
  std::optional<Time> next_alarm(const cache::QueueState& queues) const;

  // That of the queue's head. Null if it may be out of date.
  const Booking* booking_in(const Name& queue) const;
  // That of the head which the applicant would pass. Null if that needs nothing more, or could never start.
  const Booking* booking_ahead_of(const AdmissionContext& context, cache::NodeState& nodes);

 private:
  struct Head {
    api::ObjectKey key;
    Name uid;
    std::optional<CachedForecast> standing;
    // The value of `changes_` that it was made at. Zero for never.
    std::uint64_t made_at = 0;
    // Some Workload has been judged by it.
    bool binding = false;
  };

  bool is_worth_booking(const Head& head, const cache::QueueState& queues) const;
  bool wants_a_round(const cache::QueueState& queues) const;
  void end_booking(const Name& queue, Head& head);
  // Returns the effort, or nothing if there was no need to make a booking.
  std::optional<std::size_t> book(const Name& queue, Head& head, cache::QueueState& queues, cache::NodeState& nodes,
                                  Time now);

  const config::Configuration& config_;
  const StarvationPolicy& reservations_;
  Releases& releases_;
  BookingDeadlines& deadlines_;
  Clock clock_;
  std::map<Name, Head> by_queue_;
  std::uint64_t changes_ = 1;
  std::deque<Name> due_;
  Time rests_until_{};
  // When all may next be made due, and the value of `changes_` when they last were.
  Time next_round_{};
  std::uint64_t last_round_ = 0;
};

}  // namespace berth::scheduler
