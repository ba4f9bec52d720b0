#pragma once

// When and where a waiting Workload can start.

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "scheduler/admission/flavors.h"

namespace berth::scheduler {

// Quota, by ClusterQueue.
using Freed = std::vector<std::pair<Name, cache::Usage>>;

// What time limits will have freed by then.
Freed freed_by(Time time, const cache::QueueState& queues);

// What a waiting Workload will need when it starts. Another may have that only if it ends before then.
struct Booking {
  bool keeps_the_same_as(const Booking& other) const;

  // Empty if it waits for something that has no time limit. In the past if it waits only for what is stopping.
  std::optional<Time> start;
  api::ObjectKey owner;
  Name queue;
  cache::Usage usage;
  bool borrows = false;
  Freed freed;
  // A stand-in for each of its pods, by node.
  std::vector<cache::PodPlacement> places;
  // The same, less the room that will have freed by then.
  std::vector<cache::PodPlacement> nominees;
  // What would have to change for there to be a better one.
  cache::Inadmissibility sooner;
  // From then on it must be made again, even if nothing changes.
  Time good_until = Time::max();
};

// Books for the fewest pods that the applicant allows. It leaves the state as it found it.
class Forecaster {
 public:
  Forecaster(const AdmissionContext& context, cache::NodeState& nodes);

  // Empty if it has the quota now.
  std::optional<std::vector<cache::Shortfall>> lack_of_quota() const;
  // False if its queue could never have the quota, or empty nodes would be too few. Far cheaper than a booking.
  bool is_feasible() const;
  // The earliest start that the time limits of what runs make certain. Empty if they make none.
  std::optional<Booking> by_time_limits();
  // Takes what is free, and then the room that is nearest to being so. Empty if that would not do even
  // once all has gone that ends by itself, or that it could evict.
  // `earlier` are the nominees of its last such booking, whose nodes may have drained for it.
  std::optional<Booking> open_ended(FlavorQuery::QuotaScope quota, std::span<const cache::PodPlacement> earlier);

  // How many pods it has moved.
  std::size_t effort() const { return effort_; }

 private:
  class Timeline;

  std::optional<Assignment> search(FlavorQuery::QuotaScope scope, cache::NodeState* nodes,
                                   const RemovalTrial* removal) const;
  std::optional<Assignment> search_in_time(cache::NodeState* nodes, const RemovalTrial* removal);
  Booking book(const Assignment& assignment, const RemovalTrial* removal, std::span<const cache::PodPlacement> absent,
               bool timed) const;

  const AdmissionContext& context_;
  // Null for a Workload that is admitted on quota alone.
  cache::NodeState* nodes_;
  std::vector<std::int32_t> counts_;
  // From the latest time that turned out to be too early.
  cache::Inadmissibility too_early_;
  std::size_t effort_ = 0;
};

// A sentence for the user. Empty if there is no time to give.
std::string describe_start(const Booking& booking, Time now);

}  // namespace berth::scheduler
