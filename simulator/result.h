#pragma once

// What a simulation comes to. Times count from its start.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "api/kueue/queues.h"

namespace berth::simulator {

using Moment = std::optional<Duration>;

// One stretch in which all of a job's pods ran.
struct Run {
  struct PodOnNode {
    // Empty for a pod that is on none of the input's nodes.
    Name node;
    // How much of the node it takes, from 0 to 1: of its devices if it asks for any, or else of its scarcest resource.
    float share = 0;
  };

  Duration start{};
  // Empty if it runs for ever.
  Moment end;
  // One for each pod.
  std::vector<PodOnNode> pods;
  // The reason, such as `Preempted`. Empty unless an eviction ended it.
  Name eviction;
};

struct JobOutcome {
  Moment wait() const { return started ? Moment(*started - submitted) : std::nullopt; }

  Name kind;
  api::ObjectKey key;
  // Both queues are empty for unqueued work.
  Name queue;
  Name cluster_queue;
  std::int32_t priority = 0;
  Duration submitted{};
  // The job's last start.
  Moment started;
  Moment finished;
  // The nodes of the job's last start.
  std::vector<Name> nodes;
  std::int32_t evictions = 0;
  // Why it neither runs nor has finished at the end. Empty if it does or has.
  std::string reason;
  std::vector<Run> runs;
};

// The waiting times of the jobs that started.
struct Waits {
  Duration mean{};
  Duration median{};
  Duration p95{};
  Duration longest{};
};

struct JobTotals {
  std::int64_t jobs = 0;
  std::int64_t started = 0;
  std::int64_t finished = 0;
  std::int64_t evictions = 0;
  // Empty if none started.
  std::optional<Waits> waits;
};

// One resource of one flavor, in one ClusterQueue.
struct Use {
  api::FlavorResource key;
  api::Amount quota = 0;
  api::Amount peak = 0;
  // From the start to the end.
  double mean = 0;
  // Each change: when, and to what.
  std::vector<std::pair<Duration, api::Amount>> steps;
};

struct QueueOutcome {
  Name name;
  Name cohort;
  JobTotals totals;
  std::vector<Use> uses;
};

struct ReservationOutcome {
  Name name;
  Duration start{};
  Duration end{};
  // The last nodes that it had.
  std::vector<Name> nodes;
  // Why it first had fewer nodes than it asks for. Empty if it had all.
  std::string shortcoming;
};

struct SimulationResult {
  // When the last thing happened.
  Duration end{};
  // Why the run was stopped before it came to rest. Empty unless it was.
  std::string cut_short;
  JobTotals totals;
  // By the time of submission, then by name.
  std::vector<JobOutcome> jobs;
  // These three are by name.
  std::vector<ReservationOutcome> reservations;
  std::vector<QueueOutcome> queues;
  std::vector<Name> nodes;
};

// How far a run has come.
struct Progress {
  Duration clock{};
  std::size_t jobs = 0;
  std::size_t submitted = 0;
  std::size_t finished = 0;
};

}  // namespace berth::simulator
