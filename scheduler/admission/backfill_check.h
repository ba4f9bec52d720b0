#pragma once

#include <vector>

#include "scheduler/admission/backfill_policy.h"

namespace berth::scheduler {

// Judges one Workload beside the Starved and BackfillHead holds that bind it. Invalid once one of those holds changes.
class BackfillCheck {
 public:
  // As if no hold bound the Workload.
  explicit BackfillCheck(const AdmissionContext& context) : context_(context) {}
  // `head` is the hold of the blocked head that the Workload would pass, or null.
  BackfillCheck(const AdmissionContext& context, const StarvationPolicy& starvation, const Hold* head);

  bool has_holds() const { return !holds_.empty(); }
  std::span<const Hold* const> holds() const { return holds_; }
  // Whether, beside the holds, the quota of some shortfall is available or some capacity hint may be satisfied.
  bool may_fit_now(cache::RequeueHints& hints) const;
  // Assigns the Workload again beside the holds, if `result` could start at once. Returns any other result unchanged.
  AssignmentResult apply(AssignmentResult result, bool on_nodes) const;

 private:
  // Whether `test` passes for the Workload's queue as it will be at each hold's start. Unless `only` is null, the
  // test reads no other quota.
  template <typename Test>
  bool at_every_start(const api::FlavorResource* only, Test test) const;
  AdmissionContext::Spare spare_quota() const;
  const Hold& first_in_the_way_of(const Assignment& wanted, bool on_nodes) const;

  const AdmissionContext& context_;
  std::vector<const Hold*> holds_;
  // The blocked head's hold, if that binds the Workload. Otherwise null.
  const Hold* head_ = nullptr;
};

}  // namespace berth::scheduler
