#pragma once

#include <optional>
#include <span>
#include <vector>

#include "scheduler/preemption/room_check.h"

namespace berth::scheduler {

// The reasons of a victim's `Preempted` condition.
namespace preempted {
inline const Name in_queue = "InClusterQueue";
inline const Name by_reclamation = "InCohortReclamation";
inline const Name while_borrowing = "InCohortReclaimWhileBorrowing";
inline const Name by_fair_sharing = "InCohortFairSharing";
inline const Name by_pod = "ByUnqueuedPod";
}  // namespace preempted

// It holds quota, or has a claim to some.
struct Victim {
  const cache::WorkloadInfo* entry;
  Name reason;
};

struct PreemptionTargets {
  // None if it is enough to wait for what is leaving already.
  std::vector<Victim> victims;
  // Unqueued pods that must go too.
  std::vector<cache::PodPlacement> pod_victims;
  // Both as they will be once the victims are gone.
  int borrow_level = 0;
  cache::Plan plan;
};

// The Workloads that must go for the applicant to have `request` and, unless `room` is null, its room. None of them can
// be spared. Empty if its queue's policy allows no such set: `inadmissible` then learns what could change that.
std::optional<PreemptionTargets> find_victims(const AdmissionContext& context, const cache::Usage& request,
                                              std::span<const cache::PodSetShape> pod_sets,
                                              cache::Inadmissibility& inadmissible);

// Whether a Workload that the applicant might have evicted is leaving anyway, so that it may claim what that frees.
bool may_follow_an_eviction(const AdmissionContext& context);

}  // namespace berth::scheduler
