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

// A replayed job's real history. A start from before the clock's counts as zero.
struct Record {
  Moment started;
  Moment finished;
  std::int32_t evictions = 0;
};

struct JobOutcome {
  Moment wait() const { return started ? Moment(*started - submitted) : std::nullopt; }
  Moment recorded_wait() const {
    return recorded && recorded->started ? Moment(*recorded->started - submitted) : Moment();
  }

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
  // Empty unless the job is replayed.
  std::optional<Record> recorded;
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
  // The mean bounded slowdown of the jobs that finished. Empty if none did.
  std::optional<double> slowdown;
};

// One resource of one flavor, in one ClusterQueue.
struct Use {
  // The mean. Empty without quota.
  std::optional<double> percent_of_quota() const {
    return quota > 0 ? std::optional(100 * mean / static_cast<double>(quota)) : std::nullopt;
  }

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
  // The same, by the jobs' Records.
  JobTotals recorded;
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

// The real times that a run is tied to.
struct Period {
  // Zero on the clock.
  Time start;
  // The latest time that the input records: just before `start`, or in a replay after it.
  Time saved;
};

// The part that each of the dump's Workloads has in a replay.
struct ReplaySummary {
  struct LeftOut {
    std::int64_t ended_earlier = 0;
    std::int64_t never_ran = 0;
    std::int64_t inactive = 0;
    std::int64_t without_workload = 0;
  };

  Period period;
  // The Workloads that are replayed, by their state in the dump.
  std::int64_t ended = 0;
  std::int64_t running = 0;
  std::int64_t waiting = 0;
  LeftOut left_out;
  // How far the queued jobs' starts are from the recorded ones, either way. Empty if no job has both.
  std::optional<Waits> deviation;
};

struct SimulationResult {
  // When the last thing happened.
  Duration end{};
  // Why the run was stopped before it came to rest. Empty unless it was.
  std::string cut_short;
  JobTotals totals;
  // Without unqueued work, which in a dump is mostly pods that never wait.
  JobTotals queued;
  // The queued jobs, by their Records.
  JobTotals recorded;
  std::optional<ReplaySummary> replay;
  // By the time of submission, then by name.
  std::vector<JobOutcome> jobs;
  // These three are by name.
  std::vector<ReservationOutcome> reservations;
  std::vector<QueueOutcome> queues;
  std::vector<Name> nodes;
};

struct Comparison {
  SimulationResult as_it_is;
  SimulationResult changed;
  // In words, such as `8 more nodes like gpu-1`.
  std::string change;
};

// How far a run has come.
struct Progress {
  Duration clock{};
  std::size_t jobs = 0;
  std::size_t submitted = 0;
  std::size_t finished = 0;
};

}  // namespace berth::simulator
