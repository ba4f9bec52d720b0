#include "scheduler/admission/backfill_check.h"

#include <algorithm>
#include <set>
#include <utility>

#include "scheduler/admission/assign.h"
#include "scheduler/framework/capacity.h"
#include "scheduler/holds/hold_ledger.h"

namespace berth::scheduler {
BackfillCheck::BackfillCheck(const AdmissionContext& context, const StarvationPolicy& starvation, const Hold* head)
    : context_(context) {
  Contender contender = starvation.contender(context);
  if (const std::optional<Time> start = start_if_admitted(context)) contender.end = tenure_from(*start, context).end;
  if (head != nullptr) contender.passes = head->owner;
  holds_ = context.holds.binding(HoldKind::Starved, contender);
  if (head == nullptr || !binds(*head, contender)) return;
  head_ = head;
  if (head->kind != HoldKind::Starved) holds_.push_back(head);
}

AssignmentResult BackfillCheck::apply(AssignmentResult result, bool on_nodes) const {
  if (holds_.empty() || !result.can_start()) return result;
  const AdmissionContext::Spare spare = spare_quota();
  AdmissionContext beside_holds = context_;
  beside_holds.may_preempt = false;
  beside_holds.spare = &spare;
  HoldsInForce in_force(context_.nodes.cluster());
  for (const Hold* hold : on_nodes ? holds_ : std::span<const Hold* const>()) in_force.add(hold->nominees);
  AssignmentResult beside = assign(beside_holds, on_nodes);
  if (beside.assignment) return beside;

  // The remark gives no time, or every waiting Workload's status would be written again whenever that changed.
  using enum cache::Cause::Kind;
  const Hold& hold = first_in_the_way_of(result.assignment.value(), on_nodes);
  auto& [reason, hints] = beside.inadmissible;
  reason.remarks = {
      cache::cause_naming(&hold == head_ ? HeldForBackfillHead : HeldForStarved, hold.owner, context_.entry.key().ns)};
  hints.hold_owner = hold.owner;
  hints.blocked_by_hold = true;
  if (context_.may_preempt && context_.queue().spec.preemption.allows_any())
    hints.preempts_for = {cache::usage_of(*context_.entry.workload, result.assignment.value().admission)};
  return beside;
}

// `wanted` is what the Workload would have had without the holds.
const Hold& BackfillCheck::first_in_the_way_of(const Assignment& wanted, bool on_nodes) const {
  std::set<cache::NodeId> planned;
  for (const cache::Plan::PodSet& set : wanted.plan.pod_sets) {
    for (const Name& node : set.nodes) planned.insert(context_.nodes.cluster().find(node)->id);
  }
  const auto shares_a_node = [&](const Hold* hold) {
    return std::ranges::any_of(hold->pods,
                               [&](const cache::PodPlacement& each) { return planned.contains(each.node); });
  };
  const cache::QuotaTree& projected = context_.queues.quota().projected();
  const auto shares_quota = [&](const Hold* hold) {
    return projected.root_of(hold->queue) == projected.root_of(context_.queue_name());
  };
  if (head_ != nullptr && (!on_nodes || shares_a_node(head_))) return *head_;
  auto found = std::ranges::find_if(holds_, shares_a_node);
  if (found == holds_.end()) found = std::ranges::find_if(holds_, shares_quota);
  return found == holds_.end() ? *holds_.front() : **found;
}

// An owner that starts earlier is taken to be still running when a later one starts.
template <typename Test>
bool BackfillCheck::at_every_start(const api::FlavorResource* only, Test test) const {
  cache::QuotaTree& projected = context_.queues.quota().projected();
  bool has_tested_open_ended = false;
  for (const Hold* hold : holds_) {
    // The holds without a start all give the same state.
    if (!hold->start && std::exchange(has_tested_open_ended, true)) continue;
    cache::QuotaTrial then(projected);
    for (const auto& [queue, usage] : hold->freed) then.release(queue, usage, only);
    for (const Hold* other : holds_) {
      if (!hold->start || other->start <= hold->start) then.charge(other->queue, other->quota, only);
    }
    if (!test(*context_.quota.projected)) return false;
  }
  return true;
}

AdmissionContext::Spare BackfillCheck::spare_quota() const {
  AdmissionContext::Spare spare(context_.quota.projected->accounts.size());
  at_every_start(nullptr, [&](const cache::QuotaNode& queue) {
    for (const auto& [key, account] : queue.accounts) {
      api::Total& least = spare.try_emplace(&account, account.available()).first->second;
      least = std::min(least, account.available());
    }
    return true;
  });
  return spare;
}

bool BackfillCheck::may_fit_now(cache::RequeueHints& hints) const {
  const auto is_made_up = [&](const cache::Shortfall& shortfall) {
    const auto is_made_up_in = [&](const auto& quota) { return cache::any_made_up({&shortfall, 1}, quota); };
    return is_made_up_in(context_) && at_every_start(&shortfall.key, is_made_up_in);
  };
  if (std::ranges::any_of(hints.shortfalls, is_made_up)) return true;
  if (hints.capacity.empty()) return false;
  Assumptions beside;
  for (const Hold* hold : holds_) beside.held.emplace_back(hold->nominees);
  return any_may_fit(context_.nodes.cluster(), hints.capacity, beside);
}

}  // namespace berth::scheduler
