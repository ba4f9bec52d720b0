#include "scheduler/admission/lent_quota_policy.h"

#include <algorithm>

#include "scheduler/admission/assign.h"
#include "scheduler/admission/head_order.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/holds/hold_limits.h"

namespace berth::scheduler {
namespace {

// As much of the hold's quota as fits in its queue's nominal quota or, if it borrows, its borrowing limit.
cache::Usage owed_to(const Hold& hold, const cache::QuotaNode& queue) {
  cache::Usage owed = hold.quota;
  for (auto& [key, amount] : owed) {
    const cache::Account* account = queue.find(key);
    if (account == nullptr || (hold.borrows() && !account->borrowing_limit)) continue;
    const api::Total limit = account->nominal + (hold.borrows() ? account->borrowing_limit.value_or(0) : 0);
    amount = api::saturate(std::clamp<api::Total>(limit - account->usage, 0, amount));
  }
  return owed;
}

bool stands(const Hold& hold, const SchedulingContext& context) {
  const cache::WorkloadInfo* entry = context.queues.find(hold.owner);
  return entry != nullptr && entry->accounting.queued && entry->accounting.cluster_queue == hold.queue &&
         extend(*context.holds.find(hold.kind, hold.owner), context);
}

void end_lent_quota_hold(const Hold* hold, const SchedulingContext& context) {
  if (hold == nullptr) return;
  // The queue's next Workload gets a hold only once it has been tried itself.
  cache::PendingQueues& pending = context.queues.pending();
  if (const cache::WorkloadInfo* next = pending.first(hold->queue)) pending.activate(pending.group_of(*next));
  context.holds.end(hold->kind, hold->owner, context.nodes);
}

}  // namespace

void update_lent_quota_hold(const AdmissionContext& context, bool lacks_only_quota) {
  const api::ClusterQueue::Spec& spec = context.queue().spec;
  // A queue that may reclaim from anyone can have its quota back whenever it likes.
  const bool reclaims = spec.preemption.reclaim == api::PreemptionPolicy::Victims::Any;
  const bool may_be_lent = lacks_only_quota && spec.strict_fifo && !spec.cohort.empty() && !reclaims;
  const std::optional<Assignment> owed = may_be_lent ? entitlement_of(context) : std::nullopt;
  // Under fair sharing, shares decide among borrowers.
  if (!owed || (owed->borrow_level > 0 && context.config.fair_sharing))
    return end_lent_quota_hold(context.holds.find(HoldKind::LentQuota, context.entry.key()), context);
  context.holds.put({.kind = HoldKind::LentQuota,
                     .owner = context.entry.key(),
                     .order = HeadOrderKey::of(context.entry, owed->borrow_level, context.config).order,
                     .queue = context.queue_name(),
                     .quota = cache::usage_of(*context.entry.workload, owed->admission),
                     .borrow_level = owed->borrow_level},
                    context.nodes);
}

void review_lent_quota_hold(const Name& queue, const SchedulingContext& context) {
  const auto holds = context.holds.all(HoldKind::LentQuota);
  const auto found = std::ranges::find(holds, queue, &Hold::queue);
  if (found == holds.end()) return;
  const Hold& hold = *found;
  const cache::WorkloadInfo* first = context.queues.pending().first(queue);
  if (first == nullptr || first->accounting.order.uid != hold.order.uid) end_lent_quota_hold(&hold, context);
}

void extend_lent_quota_holds(const SchedulingContext& context) {
  for (const Hold& hold : context.holds.all(HoldKind::LentQuota)) stands(hold, context);
}

std::optional<cache::Inadmissibility> check_lent_quota(const AdmissionContext& context, int borrow_level,
                                                       const cache::Usage& request) {
  const HeadOrderKey position = HeadOrderKey::of(context.entry, borrow_level, context.config);
  std::vector<const Hold*> holds = context.holds.binding(HoldKind::LentQuota, {.entry = context.entry,
                                                                               .queues = context.queues,
                                                                               .borrow_level = position.borrow_level,
                                                                               .head_order = position.order});
  std::erase_if(holds, [&](const Hold* hold) {
    return !stands(*hold, context) || !can_have_in_the_end(hold->queue, hold->quota, context.queues);
  });
  if (holds.empty()) return std::nullopt;

  cache::QuotaTree& projected = context.queues.quota().projected();
  cache::QuotaTrial trial(projected);
  trial.charge(context.queue_name(), request);
  // With a choice of flavors, sizes or victims, any change may lead to another assignment.
  const bool has_a_choice = !only_request(context) || context.queue().spec.preemption.allows_any();
  cache::RequeueHints hints{.on_any_quota_freed = has_a_choice, .lent = request};
  for (const Hold* hold : holds) {
    hints.retry_by(hold->end);
    hints.hold_owner = hold->owner;
    trial.charge(hold->queue, owed_to(*hold, *projected.queue(hold->queue)));
    for (const auto& [key, amount] : request) {
      const api::Total available = projected.account(context.queue_name(), key)->available();
      if (available >= 0) continue;
      cache::Cause held =
          cache::cause_naming(cache::Cause::Kind::QuotaHeldForHead, hold->owner, context.entry.key().ns);
      held.resource = key.resource;
      held.flavor = key.flavor;
      held.object = hold->queue;
      held.needed = amount;
      held.free = api::saturate(std::max<api::Total>(0, amount + available));
      return cache::Inadmissibility{{std::move(held)}, std::move(hints)};
    }
  }
  return std::nullopt;
}

bool is_clear_of_lent_quota(const AdmissionContext& context, const cache::Usage& request) {
  int borrow_level = 0;
  for (const auto& [key, amount] : request) {
    if (amount == 0) continue;
    if (context.available(key) < amount) return false;
    borrow_level = std::max(
        borrow_level, context.queues.quota().projected().account(context.queue_name(), key)->borrow_level(amount));
  }
  return !check_lent_quota(context, borrow_level, request);
}

}  // namespace berth::scheduler
