// Preemption without fair sharing: a queue reclaims its quota from borrowers, and priority decides the rest.

#include <algorithm>
#include <queue>
#include <tuple>

#include "scheduler/preemption/policy.h"

namespace berth::scheduler {
namespace {

using cache::QuotaNode;

class ClassicalPolicy final : public VictimPolicy {
 public:
  ClassicalPolicy(const AdmissionContext& context, const cache::Usage& request, const ContendedResources& contended,
                  const QuotaNode& home)
      : context_(context),
        contended_(contended),
        home_(home),
        rules_(context.queue().spec.preemption),
        entitled_(entitled_to(request, home)),
        had_used_its_own_(had_used_its_own(request)) {}

  bool may_lose(const QuotaNode& queue) const override {
    return (is_entitled_against(queue) || rules_.while_borrowing || !had_used_its_own_) && still_borrows(queue);
  }

  std::vector<Pass> passes_for(Candidates& candidates) const override {
    const auto is_another = [&](const QueueCandidates& each) { return &each.queue() != &home_; };
    const auto others = std::ranges::count_if(candidates, is_another);
    // Past usage compares only the LocalQueues of one ClusterQueue.
    for (QueueCandidates& each : candidates) {
      if (others == 1 || !is_another(each)) each.order_by_past_usage(context_.queues);
    }
    if (others == 0) return {pass(true)};
    if (!rules_.while_borrowing) {
      if (had_used_its_own_) return {pass(true)};
      const auto is_reclaimed = [&](const QueueCandidates& each) { return is_entitled_against(each.queue()); };
      if (std::ranges::none_of(candidates, is_reclaimed)) return {pass(false), pass(true)};
    }
    return {pass(true), pass(false)};
  }

 private:
  // The next candidate of one queue.
  struct Turn {
    bool operator>(const Turn& other) const { return other.order() < order(); }
    std::tuple<bool, bool, const Candidate&> order() const {
      return {!candidate.is_nominated(), !is_entitled, candidate};
    }

    Candidate candidate;
    bool is_entitled;
    QueueCandidates* source;
    std::size_t index = 0;
  };

  Pass pass(bool may_borrow) const {
    const auto offer = std::bind_front(&ClassicalPolicy::offer, this, may_borrow);
    return {may_borrow, offer, [offer](Candidates& candidates, const Pass::Look& look) {
              offer(candidates, [&](const Candidate& candidate, const Name& /*reason*/) { return look(candidate); });
            }};
  }

  void offer(bool may_borrow, Candidates& candidates, const Pass::Take& take) const {
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
    for (QueueCandidates& each : candidates) turns.push({each.at(0).value(), is_entitled_against(each.queue()), &each});
    while (!turns.empty()) {
      Turn turn = turns.top();
      turns.pop();
      if (!turn.candidate.same_queue && !still_borrows(*turn.candidate.queue)) continue;
      if (const Name* reason = reason_against(turn, may_borrow)) {
        if (take(turn.candidate, *reason)) return;
      } else if (!rules_.while_borrowing || !(turn.candidate.is_nominated() || turn.source->is_by_past_usage())) {
        // The queue's later candidates have no lower priority.
        continue;
      }
      if (const std::optional<Candidate> next = turn.source->at(++turn.index)) {
        turn.candidate = *next;
        turns.push(turn);
      }
    }
  }

  // Null if the candidate may be evicted only by a preemptor that evicts enough of its own queue not to borrow.
  const Name* reason_against(const Turn& turn, bool may_borrow) const {
    if (turn.candidate.same_queue) return &api::preempted::in_queue;
    if (turn.is_entitled) return &api::preempted::by_reclamation;
    const std::int32_t priority = turn.candidate.priority();
    if (rules_.while_borrowing && priority < context_.entry.accounting.order.priority &&
        priority <= rules_.borrowing_threshold.value_or(priority))
      return &api::preempted::while_borrowing;
    return may_borrow ? nullptr : &api::preempted::by_reclamation;
  }

  // Whether the request fits in the quota of the preemptor's side of the tree.
  bool is_entitled_against(const QuotaNode& queue) const {
    return &queue != &home_ && entitled_.height < side_of(queue, home_).parent->height;
  }

  // Every node from the queue up to its side must borrow, or the queue is using that side's own quota.
  bool still_borrows(const QuotaNode& queue) const {
    const QuotaNode* const common = side_of(queue, home_).parent;
    for (const QuotaNode* node = &queue; node != common; node = node->parent) {
      if (!contended_.is_borrowed_by(*node)) return false;
    }
    return true;
  }

  bool had_used_its_own(const cache::Usage& request) const {
    return std::ranges::any_of(request, [&](const auto& charge) {
      api::Total before = home_.find(charge.first)->usage;
      for (const auto& [key, amount] : request) before -= key == charge.first ? amount : 0;
      return contended_.includes(charge.first) && before >= home_.find(charge.first)->nominal;
    });
  }

  const AdmissionContext& context_;
  const ContendedResources& contended_;
  const QuotaNode& home_;
  const api::PreemptionPolicy& rules_;
  const QuotaNode& entitled_;
  bool had_used_its_own_;
};

}  // namespace

std::unique_ptr<VictimPolicy> classical_policy(const AdmissionContext& context, const cache::Usage& request,
                                               const ContendedResources& contended, const QuotaNode& home) {
  return std::make_unique<ClassicalPolicy>(context, request, contended, home);
}

const QuotaNode& entitled_to(const cache::Usage& request, const QuotaNode& home) {
  const QuotaNode* node = &home;
  const auto is_borrowed = [&](const auto& charge) { return node->find(charge.first)->borrowed() > 0; };
  while (std::ranges::any_of(request, is_borrowed)) node = node->parent;
  return *node;
}

// A node that is no higher than another cannot be its ancestor, and so is still below the common one.
const QuotaNode& side_of(const QuotaNode& queue, const QuotaNode& other) {
  const QuotaNode* side = &queue;
  for (const QuotaNode* above = other.parent; side->parent != above;) {
    if (side->parent->height <= above->height) {
      side = side->parent;
    } else {
      above = above->parent;
    }
  }
  return *side;
}

}  // namespace berth::scheduler
