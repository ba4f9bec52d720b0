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
    // Removes the pod's scheduling gate.
    Start,
    // Sets the condition TerminationTarget. A pod is stopped in two writes, so that it shows why it is deleted.
    MarkTerminationTarget,
    Delete,
    // Sets a condition which says that the pod succeeded before it was deleted, so that Berth knows after a restart.
    RecordSuccess,
    // Removes the pod's finalizer.
    Release,
  };

  Verb kind = Verb::Start;
  GatedPodPtr pod;
  // For Start, the pod set. Otherwise the reason of the condition, or of the event if there is to be one.
  Name subject;
  Name message;

  bool operator==(const PodAction&) const = default;
};

namespace group_action {

struct CreateGroupWorkload {
  DesiredWorkload desired;
  Priority priority;
};
struct ReshapeGroupWorkload {
  DesiredWorkload desired;
};
// Makes these pods the Workload's owners, in place of any owners that Berth added before.
struct AdoptGroupWorkload {
  std::vector<GatedPodPtr> owners;
};

}  // namespace group_action

using GroupAction =
    std::variant<job_action::Nothing, group_action::CreateGroupWorkload, group_action::ReshapeGroupWorkload,
                 group_action::AdoptGroupWorkload, job_action::RelabelWorkload, job_action::DeleteWorkload>;

struct GroupPlan {
  struct GroupWarning {
    Name reason;
    std::string message;
    // Null if the warning is about the whole group.
    GatedPodPtr pod;
    bool lacks_priority_class = false;
  };

  GroupAction action;
  // At most one for each pod. These writes may be made in any order, and at the same time as `action`.
  std::vector<PodAction> pod_actions;
  // Empty unless the Workload is the group's.
  std::optional<JobReport> report;
  // A reason that the group does not run, which its Workload's status does not give.
  std::optional<GroupWarning> warning;
  // For a StatefulSet that wants back pods which it gave up: how many it would then have. See `ask_to_regrow`.
  std::optional<std::int32_t> regrows_to;
  // When to plan again even if no object changes.
  std::optional<Time> due;
};

GroupPlan plan_group(const GroupInputs& inputs);

}  // namespace berth::lifecycle
