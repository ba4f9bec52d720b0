// When pending Workloads are expected to start, going by expected run times. This is arithmetic on quota and on the sum
// of all nodes, and no plan: it is cheap enough for every Workload, and promises nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "scheduler/framework/admission_context.h"

namespace berth::scheduler {

// How long a Workload that holds quota is expected to run in all. Empty if nothing is known.
std::optional<Duration> expected_run_of(const cache::WorkloadInfo& entry, const cache::QueueState& queues);

// When a running Workload is expected to end.
using ExpectedEnd = std::pair<Time, cache::QueueOrder>;

// Estimates for one Workload at a time. Where much runs, the latest admissions may not count yet.
class StartEstimator {
 public:
  // For a Workload that cannot start now, if no other went first. Empty if that depends on work of which nothing is
  // known.
  std::optional<Time> start_if_first(const AdmissionContext& context);

 private:
  std::vector<ExpectedEnd> ends_;
  Time listed_at_{};
  std::uint64_t listed_generation_ = 0;
};

// Keeps the expected start of every pending Workload. Each change costs the API server a write, so it tells only of
// large changes, a few at a time, and in a long queue not of a start that is less than a minute away.
class ExpectedStarts {
 public:
  void outdate() { is_outdated_ = true; }
  // Does nothing unless an update is due.
  void update(const SchedulingContext& context);
  static void update_all(const SchedulingContext& context);
  std::optional<Time> next_alarm(const cache::QueueState& queues) const;

 private:
  bool is_outdated_ = false;
  Time pause_until_{};
  // When the earliest start that has been told will be in the past.
  Time expiry_ = Time::max();
};

}  // namespace berth::scheduler
