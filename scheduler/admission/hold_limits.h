#pragma once

// Nothing is kept for ever: what a hold with no known start may count on, and when it lapses.

#include <cstdint>
#include <optional>
#include <span>

#include "cache/nodes/cluster.h"
#include "scheduler/framework/admission_context.h"

namespace berth::scheduler {

struct Booking;

// On a virtual clock deciding takes no time, and nobody reads what a waiting Workload is told until the end.
enum class Clock : std::uint8_t { Real, Virtual };

// Even an empty node has these: a DaemonSet's pods, and static ones.
bool belongs_to_its_node(const api::Pod& pod);

// Whether the pod stays until somebody stops it: it belongs to its node, or always restarts and has no Workload that
// ends.
bool is_endless(const api::Pod& pod, const cache::QueueState& queues);

// Whether the queue could have `usage` once every Workload that has an end has ended.
bool can_have_in_the_end(const Name& queue, const cache::Usage& usage, cache::QueueState& queues);

// The queue's shortfall of `usage`, as the sum of each resource's missing share.
float quota_lacking(const Name& queue, const cache::Usage& usage, const cache::QueueState& queues);

// Applies `scheduler.holdTimeout` to bookings, and knows when the time alone will next change one.
class BookingDeadlines {
 public:
  BookingDeadlines(const config::Scheduler& config, Clock clock)
      : config_(config), clock_(clock), timeout_(config.hold_timeout) {}

  // For a booking that has just been made or renewed. False if it has lapsed.
  bool lets_stand(const Booking& booking, const AdmissionContext& owner, const cache::Cluster& cluster);
  // A booking must be looked at again by then.
  void note(Time end) { end_ = std::min(end_, end); }
  // Whether all bookings must be looked at again. They then note their deadlines anew.
  bool take_due(Time now);
  std::optional<Time> next_alarm() const;

 private:
  const config::Scheduler& config_;
  Clock clock_;
  // As of the deadlines below. A reload may change it.
  Duration timeout_;
  Time end_ = Time::max();
  Time resumption_ = Time::max();
};

// A sentence for the user of a Workload whose hold has lapsed.
Name describe_lapse(const AdmissionContext& owner);

}  // namespace berth::scheduler
