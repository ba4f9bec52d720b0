// Preemption without fair sharing: a queue reclaims its quota from borrowers, and priority decides the rest.

#include <algorithm>
#include <memory>

#include "scheduler/preemption/candidates.h"

namespace berth::scheduler {
namespace {

using cache::QuotaNode;

// Why a candidate may be evicted.
enum class CandidateClass : std::uint8_t {
  // The request fits in the quota of the preemptor's side of the tree.
  Entitlement,
  // Both sides borrow, and `borrowWithinCohort` allows it.
  Priority,
  // The preemptor would borrow, and must evict enough of its own queue not to.
  OnlyWithoutBorrowing,
  OwnQueue,
};

struct Ranked {
  Candidate candidate;
  CandidateClass category;
  // The highest node above the candidate's queue that is not above the preemptor's.
  const QuotaNode* side;
};

// Whether `home`, or a cohort above it on its own side of the tree, borrows none of the request, once that is charged.
bool is_entitled(const QuotaNode& home, const QuotaNode& side, const cache::Usage& request) {
  for (const QuotaNode* node = &home; node != side.parent; node = node->parent) {
    const auto within = [&](const auto& charge) { return node->find(charge.first)->borrowed() == 0; };
    if (std::ranges::all_of(request, within)) return true;
  }
  return false;
}

bool outranks_while_borrowing(const AdmissionContext& context, const Candidate& candidate) {
  const api::PreemptionPolicy& policy = context.queue().spec.preemption;
  const std::int32_t priority = candidate.entry->accounting.order.priority;
  return policy.while_borrowing && priority < context.entry.accounting.order.priority &&
         priority <= policy.borrowing_threshold.value_or(priority);
}

// Every node from the candidate's queue up to its side must borrow, or the candidate is using that side's own quota.
bool still_borrows(const Ranked& ranked, const ContendedResources& contended) {
  for (const QuotaNode* node = ranked.candidate.queue; node != ranked.side->parent; node = node->parent) {
    if (!contended.is_borrowed_by(*node)) return false;
  }
  return true;
}

std::vector<Ranked> rank(const AdmissionContext& context, const cache::Usage& request,
                         const ContendedResources& contended, const std::vector<Candidate>& candidates,
                         const QuotaNode& home) {
  std::vector<Ranked> list;
  const QuotaNode* other_queue = nullptr;
  bool from_several_queues = false;
  for (const Candidate& candidate : candidates) {
    Ranked ranked{candidate, CandidateClass::OwnQueue, nullptr};
    if (!candidate.same_queue) {
      ranked.side = &side_of(*candidate.queue, home);
      if (!still_borrows(ranked, contended)) continue;
      ranked.category = outranks_while_borrowing(context, candidate) ? CandidateClass::Priority
                                                                     : CandidateClass::OnlyWithoutBorrowing;
      if (is_entitled(home, *ranked.side, request)) ranked.category = CandidateClass::Entitlement;
      from_several_queues |= other_queue != nullptr && other_queue != candidate.queue;
      other_queue = candidate.queue;
    }
    list.push_back(ranked);
  }
  // Past usage compares only the LocalQueues of one ClusterQueue.
  for (Ranked& ranked : list) {
    if (from_several_queues && !ranked.candidate.same_queue) ranked.candidate.past_usage = 0;
  }
  std::ranges::sort(list, std::less{}, [](const Ranked& ranked) {
    const Candidate& candidate = ranked.candidate;
    return std::tuple(candidate.turn, !candidate.entry->nomination, ranked.category != CandidateClass::Entitlement,
                      candidate);
  });
  return list;
}

const Name& reason_for(CandidateClass category) {
  if (category == CandidateClass::OwnQueue) return preempted::in_queue;
  return category == CandidateClass::Priority ? preempted::while_borrowing : preempted::by_reclamation;
}

bool had_used_its_own(const QuotaNode& home, const cache::Usage& request, const ContendedResources& contended) {
  return std::ranges::any_of(request, [&](const auto& charge) {
    api::Total before = home.find(charge.first)->usage;
    for (const auto& [key, amount] : request) before -= key == charge.first ? amount : 0;
    return contended.includes(charge.first) && before >= home.find(charge.first)->nominal;
  });
}

}  // namespace

std::vector<Pass> classical_passes(const AdmissionContext& context, const cache::Usage& request,
                                   const ContendedResources& contended, const std::vector<Candidate>& candidates,
                                   const QuotaNode& home) {
  const auto list = std::make_shared<const std::vector<Ranked>>(rank(context, request, contended, candidates, home));
  const auto pass = [&](bool may_borrow) {
    return Pass{may_borrow, [list, may_borrow, &contended](const Take& take) {
                  for (const Ranked& ranked : *list) {
                    if (may_borrow && ranked.category == CandidateClass::OnlyWithoutBorrowing) continue;
                    if (ranked.side != nullptr && !still_borrows(ranked, contended)) continue;
                    if (take(ranked.candidate, reason_for(ranked.category))) return;
                  }
                }};
  };
  const auto count_of = [&](CandidateClass category) { return std::ranges::count(*list, category, &Ranked::category); };
  if (count_of(CandidateClass::OwnQueue) == std::ssize(*list)) return {pass(true)};
  if (!context.queue().spec.preemption.while_borrowing) {
    if (had_used_its_own(home, request, contended)) return {pass(true)};
    if (count_of(CandidateClass::Entitlement) == 0) return {pass(false), pass(true)};
  }
  return {pass(true), pass(false)};
}

}  // namespace berth::scheduler
