// Whose hold keeps a pod off a node that would otherwise take it, so that the pod's user can be told.
#pragma once

#include <optional>

#include "scheduler/framework/filters.h"

namespace berth::scheduler {

struct HoldInTheWay {
  cache::Cause remark;
  // The owner. Empty if that is a pod.
  std::optional<api::ObjectKey> workload;
  // The events that may make the remark untrue, although no room frees.
  cache::ClusterEvents outdated_by;
};

// Looks for the nominee of a hold that is in force, or a preempting pod.
std::optional<HoldInTheWay> nominee_in_the_way(const Filters& filters);

// Looks for an admitted gang's placeholder, among the first few hundred.
std::optional<HoldInTheWay> placeholder_in_the_way(const Filters& filters);

}  // namespace berth::scheduler
