#pragma once

// When and where a waiting Workload can start.

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "scheduler/admission/flavors.h"

namespace berth::scheduler {

// What a waiting Workload will need when it starts. Another may have that only if it ends before then.
struct Booking {
  // Whether one that had to wait for `earlier` may not have to for this, though nothing has freed meanwhile.
  bool is_looser_than(const Booking& earlier) const;

  // Empty if it waits for something that has no time limit. In the past if it waits only for what is stopping.
  std::optional<api::Time> start;
  api::Name queue;
  cache::Usage usage;
  bool borrows = false;
  // By ClusterQueue: the quota that time limits will have freed by then.
  std::vector<std::pair<api::Name, cache::Usage>> freed;
  // A stand-in for each of its pods, by node.
  std::vector<cache::Footing> places;
  // The same, less the room that will have freed by then.
  std::vector<cache::Footing> nominees;
};

// Books for the fewest pods that the applicant allows. It leaves the state as it found it.
class Forecaster {
 public:
  Forecaster(const Applicant& applicant, cache::NodeState& nodes);

  bool has_quota() const;
  // False if its queue could never have the quota, or empty nodes would be too few. Far cheaper than a booking.
  bool has_hope() const;
  // The earliest start that the time limits of what runs make certain. Empty if they make none.
  std::optional<Booking> by_time_limits();
  // Takes what is free, and then the room that is nearest to being so. Empty if empty nodes would not do.
  // `earlier` are the nominees of its last such booking, whose nodes may have drained for it.
  std::optional<Booking> open_ended(FlavorQuery::Reach quota, std::span<const cache::Footing> earlier);

  // How many pods it has moved.
  std::size_t effort() const { return effort_; }

 private:
  class Timeline;

  std::optional<Assignment> search(FlavorQuery::Reach reach, cache::NodeState* nodes,
                                   const preemption::Departures* departures) const;
  std::vector<cache::NodeId> emptiest_first(const api::Admission& admission) const;
  Booking book(const Assignment& assignment, std::span<const cache::Footing> absent, bool timed) const;

  const Applicant& applicant_;
  // Null for a Workload that is admitted on quota alone.
  cache::NodeState* nodes_;
  std::vector<std::int32_t> counts_;
  std::size_t effort_ = 0;
};

// A sentence for the user. Empty if there is no time to give.
std::string describe_start(const Booking& booking, api::Time now);

}  // namespace berth::scheduler
