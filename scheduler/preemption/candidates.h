#pragma once

// Which Workloads may be victims, and in which order. classical.cpp and fair.cpp then choose among them.

#include <functional>
#include <optional>
#include <vector>

#include "scheduler/preemption/disruption_budgets.h"
#include "scheduler/preemption/preemption_dry_run.h"

namespace berth::scheduler {

// The resources that the preemptor and its victims compete for.
struct ContendedResources {
  bool includes(const api::FlavorResource& key) const;
  bool is_borrowed_by(const cache::QuotaNode& node) const;

  // Quota that is short.
  std::vector<api::FlavorResource> quotas;
  // Resources that are short on the nodes, in whatever flavor.
  std::vector<Name> resources;
  // The preemptor lacks room. Any Workload of its own queue may then be in the way, if only by a host port.
  bool for_room = false;
  // The preemptor would borrow nothing.
  bool within_quota = false;
};

struct Candidate {
  // The lesser candidate is evicted first.
  bool operator<(const Candidate& other) const;

  const cache::WorkloadInfo* entry;
  const cache::QuotaNode* queue;
  bool same_queue = false;
  // The past usage of the candidate's LocalQueue. Zero without admission fair sharing.
  double past_usage = 0;
  // Evicting this candidate after those before it would break a PodDisruptionBudget.
  bool breaks_budget = false;
  Time reserved{};
  // The candidate would give up only some pods, and so goes before others of its priority.
  bool may_shrink = false;
  // The first sort key. Set to try victims node by node, or domain by domain.
  std::size_t turn = 0;
};

struct Candidates {
  std::vector<Candidate> all;
  // When the first Workload that was left out for its minimum run time becomes a candidate.
  std::optional<Time> protected_until;
  // A Workload that was left out because it led to the preemptor's own eviction, or null.
  const cache::WorkloadInfo* spared = nullptr;
};

// When the Workload's minimum run time ends. Empty if it has none, or is neither admitted nor about to be.
std::optional<Time> safe_until(const cache::WorkloadInfo& entry, const cache::QueueCatalog& catalog, Time now);

// Counts the eviction of the Workload's pods, and returns whether that breaks a budget.
bool spend_on(const cache::WorkloadInfo& entry, DisruptionBudgets& budgets, const cache::NodeState& nodes);

// Whether the Workload may stop a running one for its own convenience: that has had its minimum run time, did not lead
// to the Workload's own eviction, and breaks no disruption budget. If only time is lacking, `hints` say when to retry.
bool may_disturb(const cache::WorkloadInfo& entry, const AdmissionContext& context, cache::RequeueHints& hints);

// The work that evicting the Workload would lose: its seconds so far, times its dominant share of all that its
// ClusterQueue uses.
double work_lost_by(const cache::WorkloadInfo& entry, const SchedulingContext& context);
// The least first.
void sort_by_work_lost(std::vector<const cache::WorkloadInfo*>& workloads, const SchedulingContext& context);

// The Workloads that the preemptor's policy allows, unordered: in its own queue, and in those that borrow `contended`.
Candidates candidates_for(const AdmissionContext& context, const ContendedResources& contended);

// Evicts a candidate in the PreemptionDryRun, and returns whether the preemptor then fits.
using Take = std::function<bool(const Candidate&, const Name& reason)>;

// Offers candidates one after another, until `take` returns true.
struct Pass {
  bool may_borrow = true;
  std::function<void(const Take& take)> offer;
};

// The passes to try, in order. They keep references to the arguments. `home` is the preemptor's ClusterQueue.
std::vector<Pass> classical_passes(const AdmissionContext& context, const cache::Usage& request,
                                   const ContendedResources& contended, const std::vector<Candidate>& candidates,
                                   const cache::QuotaNode& home);
std::vector<Pass> fair_passes(const AdmissionContext& context, const cache::Usage& request,
                              const ContendedResources& contended, const std::vector<Candidate>& candidates,
                              const cache::QuotaNode& home);

// The child of the two queues' lowest common ancestor that contains `queue`. The queues must differ and share a tree.
const cache::QuotaNode& side_of(const cache::QuotaNode& queue, const cache::QuotaNode& other);

}  // namespace berth::scheduler
