#pragma once

// What `berth explain` reports of one object.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "inspect/fit_report.h"
#include "inspect/standing.h"

namespace berth::inspect {

enum class State : std::uint8_t {
  NotQueued,
  Waiting,
  // It has its victims, or will have, and waits for them to stop.
  Preempting,
  // Nothing is in its way.
  CanStart,
  QuotaReserved,
  Admitted,
  // It has lost its admission, and keeps its quota until it has stopped.
  Evicted,
  Deactivated,
  Finished,
  // The user may not see enough.
  Unknown,
  // These three are for pods.
  Gated,
  Unschedulable,
  Bound,
};

struct Verdict {
  State state = State::Waiting;
  std::string message;
};

// An object, and what stands for it in the queues or before the scheduler.
struct Subject {
  Label label;
  // False for one that is only in a file. Its Workloads and its pod are then not in the Survey.
  bool submitted = true;
  // One for each of its groups, or pods.
  std::vector<cache::Ptr<api::Workload>> workloads;
  // Set for a pod that has not ended.
  api::PodPtr pod;
  // Set if that much is clear without asking the scheduler.
  std::optional<Verdict> verdict;
  std::vector<std::string> remarks;
};

struct Explanation {
  struct PodSet {
    Name name;
    std::int32_t count = 0;
    std::optional<std::int32_t> min_count;
    // What each pod is charged.
    api::Resources requests;
  };

  struct Queueing {
    // Empty for one that is only in a file.
    Name workload;
    Name local_queue;
    Name cluster_queue;
    // From the root down.
    std::vector<Name> cohorts;
    std::int32_t priority = 0;
    std::vector<PodSet> pod_sets;
  };

  struct Place {
    // From 1.
    std::size_t position = 0;
    std::size_t length = 0;
    std::string order;
    // The first few.
    std::vector<Label> ahead;
  };

  // What a pod set has been given, or would be.
  struct Seat {
    Name pod_set;
    std::int32_t pods = 0;
    std::vector<Name> flavors;
    // One for each pod that has one.
    std::vector<Name> nodes;
  };

  struct Victim {
    Label label;
    // Empty for a pod.
    Name cluster_queue;
    std::int32_t priority = 0;
    // Of its `Preempted` condition. Empty for a pod.
    Name reason;
    // It has been told to stop already.
    bool evicted = false;
  };

  struct Start {
    enum class When : std::uint8_t { Now, AfterEvictions, By, NotBefore, Unknown, Never };

    When when = When::Unknown;
    std::optional<Time> time;
  };

  Label label;
  bool submitted = true;
  Verdict verdict;
  // When it came into this state, if that is known.
  std::optional<Time> since;
  std::vector<std::string> remarks;
  std::optional<Queueing> queueing;
  std::optional<Place> place;
  std::vector<Seat> seats;
  std::vector<FlavorFitReport> quota;
  std::vector<NodeFitReport> nodes;
  std::vector<Victim> victims;
  // Why there are none. Empty where that is beside the point.
  std::string no_victims;
  std::optional<Start> start;
  // When its time limit ends it.
  std::optional<Time> ends;
};

struct Explanations {
  Time now;
  std::vector<Explanation> items;
  Caveats caveats;
};

// `drafts` are the Workloads that are submitted together with it, its own among them.
Explanation explain(const Survey& survey, const Subject& subject,
                    std::span<const cache::Ptr<api::Workload>> drafts = {});

// Each adds what it finds to `out`. The Replica is used up.
void explain_workload(const Survey& survey, scheduler::Snapshot& snapshot, const api::Workload& workload,
                      const Lines& lines, Explanation& out);
void explain_pod(const Survey& survey, scheduler::Snapshot& snapshot, const api::PodPtr& pod, Explanation& out);

// Those that a Rehearsal has chosen for this Workload or pod, and those that the daemon has, by name.
std::vector<Explanation::Victim> victims_of(const Name& uid, const Survey& survey, const cache::QueueState& queues,
                                            std::span<const scheduler::PodEviction> evictions);

}  // namespace berth::inspect
