// Opportunistic Workloads: when one may start in held room as a *guest* of the holds' owners, and who may evict one.
#pragma once

#include <map>
#include <optional>

#include "scheduler/admission/backfill_check.h"
#include "scheduler/admission/expected_starts.h"

namespace berth::scheduler {

class GuestPolicy {
 public:
  // For a Workload that fits only on what these holds keep. Returns `held` unless it may be their owners' guest.
  AssignmentResult assign_as_guest(const AdmissionContext& context, const BackfillCheck& holds, AssignmentResult held);
  // For a Workload that cannot start: an assignment whose victims are all opportunistic, if there is one. Those are its
  // guests, the Workloads on nodes that are reserved for its queue, and under `short-first` far longer ones that have
  // little to lose. Otherwise adds to `hints` what could change that.
  std::optional<Assignment> evict_opportunists(const AdmissionContext& context, const BackfillCheck& holds,
                                               cache::RequeueHints& hints);

 private:
  bool would_be_evicted(const AdmissionContext& context, const cache::WorkloadInfo& host);

  // The hosts' expected starts, as they were at `estimated_at_`.
  std::map<api::ObjectKey, std::optional<Time>> expected_starts_;
  Time estimated_at_{};
  StartEstimator estimator_;
};

}  // namespace berth::scheduler
