#pragma once

// Whose hold keeps a pod off a node that would take it otherwise, so that its user can be told.

#include <optional>
#include <string>

#include "scheduler/framework/filters.h"

namespace berth::scheduler {

struct HoldInTheWay {
  // Such as "Room on node n1 is kept for Workload team/train".
  std::string sentence;
  // Empty if the owner is a pod.
  std::optional<api::ObjectKey> workload;
  // The changes that may make the sentence untrue, though no room frees.
  cache::ClusterEvents outdated_by;
};

// Room that is kept for a nominee: a preemptor, or a Workload with a booking.
std::optional<HoldInTheWay> nominee_in_the_way(const Filters& filters);
// A place that is held for an admitted Workload's pod. It looks at no more than a few hundred.
std::optional<HoldInTheWay> placeholder_in_the_way(const Filters& filters);

}  // namespace berth::scheduler
