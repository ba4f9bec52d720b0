#pragma once

// What happened to a Workload, read from two of its stored versions. Counting what is stored, and not what was sent,
// makes retries and lost replies no special case.

#include <cstdint>
#include <optional>
#include <vector>

#include "api/kueue/workload.h"

namespace berth::controller::metrics {

struct Transitions {
  struct Eviction {
    Name reason;
    Name cause;
    std::int32_t times = 1;
    // The Workload had never been evicted for this reason and cause.
    bool first = false;
    std::optional<Duration> ready_for;

    bool operator==(const Eviction&) const = default;
  };
  struct PreemptedBy {
    Name by_cluster_queue;
    Name reason;

    bool operator==(const PreemptedBy&) const = default;
  };
  // An evicted Workload gave up its quota.
  struct Release {
    Name reason;
    Duration took{};

    bool operator==(const Release&) const = default;
  };

  // Each of these is set if that step was taken. The first three count from its creation or requeuing.
  std::optional<Duration> reserved;
  std::optional<Duration> admitted;
  std::optional<Duration> ready;
  // From its reservation, and only if it has admission checks.
  std::optional<Duration> checked;
  // From its admission.
  std::optional<Duration> started;
  std::vector<Eviction> evictions;
  std::optional<PreemptedBy> preemption;
  std::optional<Release> release;
  bool finished = false;

  bool operator==(const Transitions&) const = default;
};

// Any number of versions may lie between the two. A step that left no trace in `after` is missed.
Transitions transitions_between(const api::Workload& before, const api::Workload& after, Time now);

}  // namespace berth::controller::metrics
