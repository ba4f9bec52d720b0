#pragma once

#include <vector>

#include "scheduler/admission/backfill_policy.h"

namespace berth::scheduler {

// Judges one Workload beside the Starved and BackfillHead holds that bind it. It must not outlive a change to those.
class BackfillCheck {
 public:
  // As if no hold bound the Workload.
  explicit BackfillCheck(const AdmissionContext& context) : context_(context) {}
  // `head` is the hold of the blocked head that the Workload would pass, or null.
  BackfillCheck(const AdmissionContext& context, const StarvationPolicy& starvation, const Hold* head);

  bool has_holds() const { return !holds_.empty(); }
  // Whether every Starved hold is among those that bind the Workload.
  bool respects_all_starved() const { return respects_all_starved_; }
  // Whether one of the shortfalls is made up beside the holds, or one of the capacity hints may be satisfied.
  bool may_fit_now(cache::RequeueHints& hints) const;
  // For a result that could start at once: what the Workload can have beside the holds. Any other comes back as it is.
  AssignmentResult apply(AssignmentResult result, bool on_nodes) const;

 private:
  // Calls `test` with the Workload's queue as it will be at each hold's start, for as long as that returns true.
  template <typename Test>
  bool at_every_start(Test test) const;
  AdmissionContext::Spare spare_quota() const;
  const Hold& first_in_the_way_of(const Assignment& wanted, bool on_nodes) const;

  const AdmissionContext& context_;
  std::vector<const Hold*> holds_;
  bool respects_all_starved_ = false;
  // Null unless it is among them.
  const Hold* head_ = nullptr;
};

}  // namespace berth::scheduler
