#pragma once

// What `berth explain` reports of one object.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "inspect/fit_report.h"
#include "inspect/standing.h"

namespace berth::inspect {

class Survey;

enum class State : std::uint8_t {
  NotQueued,
  Waiting,
  // The Workload has its victims, or will have, and waits for them to stop.
  Preempting,
  // Nothing is in its way.
  CanStart,
  QuotaReserved,
  Admitted,
  // The Workload has lost its admission, and keeps its quota until it has stopped.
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
  static Verdict of(State state, const cache::PendingReason& why) { return {state, why.message(), why}; }

  State state = State::Waiting;
  std::string message;
  // What `message` was rendered from, for a shorter form.
  std::optional<cache::PendingReason> why{};
};

// An object, and what stands for it in the queues or before the scheduler.
struct Subject {
  ObjectName object_name;
  // False for an object that is only in a file.
  bool submitted = true;
  // One for each of its groups, or pods.
  std::vector<cache::Ptr<api::Workload>> workloads;
  // Set for a pod that has not ended.
  api::PodPtr pod;
  // Set if the verdict is clear without asking the scheduler.
  std::optional<Verdict> verdict;
  std::vector<std::string> remarks;
};

struct Explanation {
  struct PodSetCharge {
    Name name;
    std::int32_t count = 0;
    std::optional<std::int32_t> min_count;
    // What each pod is charged.
    api::Resources requests;
  };

  struct Queueing {
    // Empty for an object that is only in a file.
    Name workload;
    Name local_queue;
    Name cluster_queue;
    // From the root down.
    std::vector<Name> cohorts;
    std::int32_t priority = 0;
    std::vector<PodSetCharge> pod_sets;
  };

  struct QueuePosition {
    // From 1.
    std::size_t position = 0;
    std::size_t length = 0;
    std::string order;
    // The first few that the viewer may see.
    std::vector<ObjectName> ahead;
  };

  // What a pod set has been given, or would be.
  struct PodSetPlacement {
    Name pod_set;
    std::int32_t pods = 0;
    std::vector<Name> flavors;
    // The node of each pod that has one.
    std::vector<Name> nodes;
  };

  struct ReportedVictim {
    ObjectName object_name;
    // Empty for a pod.
    Name cluster_queue;
    std::int32_t priority = 0;
    // The reason of the victim's `Preempted` condition. Empty for a pod.
    Name reason;
    // The victim has been told to stop already.
    bool evicted = false;
  };

  struct StartEstimate {
    enum class When : std::uint8_t { Now, AfterEvictions, By, NotBefore, Unknown, Never };

    When when = When::Unknown;
    std::optional<Time> time;
    // Going by expected run times. Empty unless it is earlier than any time by which the start is promised.
    std::optional<Time> expected{};
  };

  ObjectName object_name;
  bool submitted = true;
  Verdict verdict;
  // When it came into this state, if that is known.
  std::optional<Time> since;
  std::vector<std::string> remarks;
  std::optional<Queueing> queueing;
  std::optional<QueuePosition> place;
  std::vector<PodSetPlacement> placements;
  std::vector<FlavorFitReport> quota;
  std::vector<NodeFitReport> nodes;
  std::vector<ReportedVictim> victims;
  // Why there are no victims. Empty where that is beside the point.
  std::string no_victims;
  std::optional<StartEstimate> start;
  // When its time limit ends it.
  std::optional<Time> ends;
};

struct Explanations {
  Time now;
  std::vector<Explanation> items;
  Caveats caveats;
};

// A subject that is not submitted must be among the survey's objects all the same.
Explanation explain(Survey& survey, const Subject& subject, const Viewer& viewer);

// These two functions add what they find to `out`.
void explain_workload(Survey& survey, const api::Workload& workload, const Viewer& viewer, Explanation& out);
void explain_pod(Survey& survey, const api::PodPtr& pod, const Viewer& viewer, Explanation& out);

// `Job lab/train`, or as much of that Workload as the viewer may know.
std::string describe_uid(const Name& uid, Survey& survey, const Viewer& viewer);

// The victims that the survey has chosen for this Workload or pod, and those that the daemon has chosen, by name.
std::vector<Explanation::ReportedVictim> victims_of(const Name& uid, Survey& survey, const Viewer& viewer);

}  // namespace berth::inspect
