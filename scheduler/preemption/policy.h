#pragma once

// The two ways to choose among candidates: classical.cpp has one, and fair.cpp the other.

#include <functional>
#include <memory>
#include <vector>

#include "scheduler/preemption/candidates.h"

namespace berth::scheduler {

// Offers candidates one after another, in the order in which a policy would evict them, until the callee returns true.
struct Pass {
  // Evicts a candidate in the PreemptionDryRun, and returns whether the preemptor then fits.
  using Take = std::function<bool(const Candidate&, const Name& reason)>;
  using Look = std::function<bool(const Candidate&)>;

  bool may_borrow = true;
  // Offers those that may be evicted now.
  std::function<void(Candidates&, const Take&)> offer;
  // Shows each that could be evicted if it were the next, and leaves it to the callee whether to evict any.
  std::function<void(Candidates&, const Look&)> show;
};

// Make one with the request charged, and before any eviction. It keeps references to its arguments.
class VictimPolicy {
 public:
  virtual ~VictimPolicy() = default;

  // Whether another queue, which borrows a contended resource, could lose any Workload.
  virtual bool may_lose(const cache::QuotaNode& queue) const = 0;
  // The passes to try, in order. Each refers to this policy.
  virtual std::vector<Pass> passes_for(Candidates& candidates) const = 0;
};

// `home` is the preemptor's ClusterQueue.
std::unique_ptr<VictimPolicy> classical_policy(const AdmissionContext& context, const cache::Usage& request,
                                               const ContendedResources& contended, const cache::QuotaNode& home);
std::unique_ptr<VictimPolicy> fair_policy(const AdmissionContext& context, const cache::Usage& request,
                                          const ContendedResources& contended, const cache::QuotaNode& home);

// The lowest of `home` and the cohorts above it that borrows none of the request, once that is charged.
const cache::QuotaNode& entitled_to(const cache::Usage& request, const cache::QuotaNode& home);

// The child of the two queues' lowest common ancestor that contains `queue`. The queues must differ and share a tree.
const cache::QuotaNode& side_of(const cache::QuotaNode& queue, const cache::QuotaNode& other);

}  // namespace berth::scheduler
