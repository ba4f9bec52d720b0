#pragma once

// Who may be a victim, and in which order, before any policy looks at the tree.

#include <functional>
#include <optional>
#include <vector>

#include "scheduler/preemption/preemption_dry_run.h"

namespace berth::scheduler {

// What the applicant and its victims compete for.
struct ContendedResources {
  bool includes(const api::FlavorResource& key) const;
  bool is_borrowed_by(const cache::QuotaNode& node) const;

  // Quota that is short.
  std::vector<api::FlavorResource> quotas;
  // Resources that are short on the nodes, in whatever flavor.
  std::vector<Name> resources;
  // If there is no room, any Workload of the applicant's own queue may be in its way, if only by a port.
  bool for_room = false;
  // The applicant would borrow nothing.
  bool within_quota = false;
};

struct Candidate {
  // Less goes first.
  bool operator<(const Candidate& other) const;

  const cache::WorkloadInfo* entry;
  const cache::QuotaNode* queue;
  bool same_queue = false;
  // Of its LocalQueue, where that counts.
  double past_usage = 0;
  // Evicting this candidate after those before it would break a PodDisruptionBudget.
  bool breaks_budget = false;
  Time reserved{};
  // Outranks all else, to try victims node by node, or domain by domain.
  std::size_t turn = 0;
};

struct Candidates {
  std::vector<Candidate> all;
  // When the first of those that are left out for their minimum run time has had it.
  std::optional<Time> protected_until;
  // A Workload that is left out since it led to the applicant's own eviction, or null.
  const cache::WorkloadInfo* spared = nullptr;
};

// When it will have had its queue's minimum run time. Empty for a Workload that is not admitted, and not about to be.
std::optional<Time> safe_until(const cache::WorkloadInfo& entry, const cache::QueueCatalog& catalog, Time now);

// Those that the applicant's policy allows, in no order: of its own queue, and of the queues that borrow what is
// contested.
Candidates candidates_for(const AdmissionContext& context, const ContendedResources& contended);

// Evicts a candidate in the Future, and returns whether that is enough.
using Take = std::function<bool(const Candidate&, const Name& reason)>;

// Offers candidates one after another, until `take` has had enough.
struct Pass {
  bool may_borrow = true;
  std::function<void(const Take& take)> offer;
};

// The passes to try, in order. They refer to their arguments.
std::vector<Pass> classical_passes(const AdmissionContext& context, const cache::Usage& request,
                                   const ContendedResources& contended, const std::vector<Candidate>& candidates,
                                   const cache::QuotaNode& home);
std::vector<Pass> fair_passes(const AdmissionContext& context, const cache::Usage& request,
                              const ContendedResources& contended, const std::vector<Candidate>& candidates,
                              const cache::QuotaNode& home);

// The child of the two queues' lowest common ancestor that `queue` is under. The two differ, and share a tree.
const cache::QuotaNode& side_of(const cache::QuotaNode& queue, const cache::QuotaNode& other);

}  // namespace berth::scheduler
