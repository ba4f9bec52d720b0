#pragma once

// The life cycle of gated pods: when they get a Workload, start, stop and lose their finalizer.

#include <cstdint>

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lifecycle/job/job_action.h"
#include "lifecycle/podgroup/desired_workload.h"
#include "lifecycle/podgroup/group_report.h"

namespace berth::lifecycle {

// The next write to one pod.
struct PodAction {
  enum class Verb : std::uint8_t {
    // Lifts its gate.
    Start,
    // Stopping takes two writes, so that the pod says why it is deleted.
    MarkTerminationTarget,
    Delete,
    // Notes on the pod that its success was its own, so that a restart does not lose that.
    RecordSuccess,
    // Removes its finalizer.
    Release,
  };

  Verb kind = Verb::Start;
  GatedPodPtr pod;
  // For a start, the pod set. Else the reason of the condition, or of the event if there is to be one.
  Name subject;
  Name message;

  bool operator==(const PodAction&) const = default;
};

namespace group_action {

struct CreateWorkload {
  DesiredWorkload desired;
  Priority priority;
};
struct ReshapeWorkload {
  DesiredWorkload desired;
};
// Makes these pods its owners, in place of any that Berth added before.
struct AdoptWorkload {
  std::vector<GatedPodPtr> owners;
};

}  // namespace group_action

using GroupAction = std::variant<job_action::Nothing, group_action::CreateWorkload, group_action::ReshapeWorkload,
                                 group_action::AdoptWorkload, job_action::RelabelWorkload, job_action::DeleteWorkload>;

struct GroupPlan {
  struct GroupWarning {
    Name reason;
    std::string message;
    // Null if it is about the whole group.
    GatedPodPtr pod;
    bool lacks_priority_class = false;
  };

  GroupAction action;
  // At most one for a pod. They may be done in any order, and alongside the action.
  std::vector<PodAction> pod_actions;
  // Empty unless the Workload is the group's.
  std::optional<JobReport> report;
  // What stands in the group's way, beyond what its Workload says.
  std::optional<GroupWarning> warning;
  // When the plan changes by the clock alone.
  std::optional<Time> due;
};

GroupPlan plan_group(const GroupInputs& inputs);

}  // namespace berth::lifecycle
