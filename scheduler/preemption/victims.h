#pragma once

#include <optional>
#include <span>
#include <vector>

#include "scheduler/preemption/room_check.h"
#include "scheduler/preemption/surplus.h"

namespace berth::scheduler {

namespace preempted = api::preempted;

// A Workload that holds quota, or is nominated for some.
struct Victim {
  const cache::WorkloadInfo* entry;
  Name reason;
  // Empty if it is evicted whole.
  std::optional<Shrink> shrink{};
};

struct PreemptionTargets {
  // Empty if it is enough to wait for what is leaving already.
  std::vector<Victim> victims;
  // Unqueued pods that must go too.
  std::vector<cache::PodPlacement> pod_victims;
  // The borrow level and the plan once the victims are gone.
  int borrow_level = 0;
  cache::Plan plan;
};

// A minimal set of victims that gives the preemptor `request`, and room for `pod_sets` unless that is empty. Returns
// nothing if the queue's policy allows no such set, and then adds to `inadmissible` what could change that.
std::optional<PreemptionTargets> find_victims(const AdmissionContext& context, const cache::Usage& request,
                                              std::span<const cache::PodSetShape> pod_sets,
                                              cache::Inadmissibility& inadmissible);

// Whether a Workload that the preemptor could have evicted is leaving anyway. A hold may then keep what that frees.
bool may_follow_an_eviction(const AdmissionContext& context);

}  // namespace berth::scheduler
