#pragma once

// Keeping quota and room for a preemptor while its victims stop.

#include "scheduler/admission/flavors.h"
#include "scheduler/framework/decisions.h"

namespace berth::scheduler {

// While it lasts, the state is as if the Workload had claimed nothing.
class ClaimSetAside {
 public:
  ClaimSetAside(const AdmissionContext& context, cache::NodeState& nodes);
  ClaimSetAside(const ClaimSetAside&) = delete;
  ClaimSetAside& operator=(const ClaimSetAside&) = delete;
  ~ClaimSetAside();

 private:
  const cache::Nomination* claim_;
  cache::Cluster& cluster_;
  cache::QuotaTrial trial_;
};

// Evicts the assignment's victims, and keeps what they free for the applicant. Returns what it then waits for.
// The unqueued pods among them are added to `evictions`.
cache::Inadmissibility preempt_and_claim(const AdmissionContext& context, AssignmentResult result,
                                         cache::NodeState& nodes, std::vector<PodEviction>& evictions);

// In a StrictFIFO queue, a head of higher priority gets what is kept for a Workload behind it, if it can then start.
void yield_claims_to(const AdmissionContext& head, cache::NodeState& nodes);

// For a victim whose pods are another scheduler's, which cannot see kept room: it waits until its preemptor has its
// nodes, or would be put straight back on them.
std::optional<cache::Inadmissibility> wait_for_preemptor(const AdmissionContext& victim, cache::NodeState& nodes);

// Has the blocker name a preemptor for which the quota that it lacks is kept, if there is one.
void name_claimant(const AdmissionContext& context, cache::Inadmissibility& inadmissible);

// Tells the user of an applicant with a claim about each pod that it waited for in vain.
void report_overdue_victims(const AdmissionContext& context, cache::NodeState& nodes);

// Gives back the room of the claims that have ended.
void release_abandoned_room(cache::QueueState& queues, cache::NodeState& nodes);

}  // namespace berth::scheduler
