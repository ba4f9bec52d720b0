#pragma once

// The keys and relaxed hints by which groups that are nearly alike share a WaitingList.

#include "scheduler/framework/admission_context.h"

namespace berth::scheduler {

// Whether an inadmissible group's hints speak for those that are nearly alike, once they are relaxed.
bool can_be_shared(const cache::RequeueHints& own, const AdmissionContext& context);

// The keys of the two lists that a group may wait on.
struct ListKeys {
  ListKeys(const cache::RequeueHints& own, const AdmissionContext& context, bool is_starved);

  // For groups that are nearly alike, while they lack only free quota or room.
  std::size_t by_size = 0;
  // For those that also have the same rights to victims, and against holds and Reservations.
  std::size_t by_rights = 0;
  bool needs_rights = false;
};

// The shortfalls of the smallest Workload that could have the same keys as this one.
std::vector<cache::Shortfall> relaxed(std::vector<cache::Shortfall> own, const cache::WorkloadInfo& entry);
// Hints that are satisfied whenever a group with the same keys could start. A capacity hint counts the room on all
// nodes, and not only on those that change from now on.
cache::RequeueHints relaxed(const cache::RequeueHints& own, const AdmissionContext& context);

}  // namespace berth::scheduler
