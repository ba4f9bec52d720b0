#include "scheduler/admission/lent_quota_policy.h"

#include <fmt/core.h>

#include <algorithm>

#include "scheduler/admission/assign.h"
#include "scheduler/admission/hold_limits.h"

namespace berth::scheduler {
namespace {

// As much of the request as the queue's nominal quota has room for or, if it borrows, its borrowing limit.
cache::Usage due_of(const cache::QuotaNode& queue, cache::Usage request, bool borrows) {
  for (auto& [key, amount] : request) {
    const cache::Account* account = queue.find(key);
    if (account == nullptr || (borrows && !account->borrowing_limit)) continue;
    const api::Total limit = account->nominal + (borrows ? account->borrowing_limit.value_or(0) : 0);
    amount = api::saturate(std::clamp<api::Total>(limit - account->usage, 0, amount));
  }
  return request;
}

}  // namespace

// A queue that may reclaim from anyone can have its quota back whenever it likes.
void LentQuotaPolicy::note(const AdmissionContext& context, bool lacks_only_quota, const HeadOrder& order) {
  const api::ClusterQueue::Spec& spec = context.queue().spec;
  std::optional<Head> head;
  const bool reclaims = spec.preemption.reclaim == api::PreemptionPolicy::Victims::Any;
  if (lacks_only_quota && spec.strict_fifo && !spec.cohort.empty() && !reclaims) {
    const std::optional<Assignment> due = entitlement_of(context);
    // Under fair sharing, shares decide among borrowers.
    if (due && (due->borrow_level == 0 || !context.config.fair_sharing)) {
      head = {context.entry.workload->meta.key, order.key_of(context.entry, due->borrow_level),
              cache::usage_of(*context.entry.workload, due->admission)};
    }
  }
  set(context.entry.accounting.cluster_queue, std::move(head), context.queues);
}

bool LentQuotaPolicy::stands(const Name& queue, const Head& head, cache::QueueState& queues,
                             const config::Scheduler& config, Time now) {
  const cache::WorkloadInfo* entry = queues.find(head.key);
  return entry != nullptr && entry->accounting.queued && entry->accounting.cluster_queue == queue &&
         queues.hold_timer(head.key).note({.quota = quota_lacking(queue, head.request, queues)}, now,
                                          config.hold_timeout);
}

void LentQuotaPolicy::note_gains(cache::QueueState& queues, const config::Scheduler& config, Time now) const {
  for (const auto& [queue, head] : by_queue_) stands(queue, head, queues, config, now);
}

void LentQuotaPolicy::review(const Name& queue, cache::QueueState& queues) {
  const auto found = by_queue_.find(queue);
  if (found == by_queue_.end()) return;
  const cache::WorkloadInfo* first = queues.first_in(queue);
  if (first == nullptr || first->accounting.order.uid != found->second.order_key.order.uid) set(queue, {}, queues);
}

void LentQuotaPolicy::set(const Name& queue, std::optional<Head> head, cache::QueueState& queues) {
  const auto before = by_queue_.extract(queue);
  if (before && before.mapped() != head) {
    queues.note_quota_freed(queue);
    queues.retell(before.mapped().key);
  }
  // The next in line is protected only once it has been tried itself.
  if (before && !head) queues.wake_all_in(queue);
  if (head) by_queue_.emplace(queue, std::move(*head));
}

std::optional<cache::Inadmissibility> LentQuotaPolicy::objection(const AdmissionContext& context,
                                                                 const HeadOrderKey& order_key,
                                                                 const cache::Usage& request) const {
  if (by_queue_.empty()) return std::nullopt;
  cache::QuotaTree& projected = context.queues.projected_quota();
  const Name& own = context.entry.accounting.cluster_queue;
  const config::Scheduler& config = context.config.scheduler;
  std::vector<std::pair<Name, const Head*>> ahead;
  for (const auto& [queue, head] : by_queue_) {
    if (queue == own || order_key < head.order_key || projected.root_of(queue) != projected.root_of(own)) continue;
    if (stands(queue, head, context.queues, config, context.now) &&
        can_have_in_the_end(queue, head.request, context.queues))
      ahead.emplace_back(queue, &head);
  }

  cache::QuotaTrial trial(projected);
  trial.charge(own, request);
  std::optional<Time> first_lapse;
  for (const auto& [queue, head] : ahead) {
    const Time lapse = context.queues.hold_timer(head->key).next_turn(context.now, config.hold_timeout);
    first_lapse = std::min(lapse, first_lapse.value_or(lapse));
    trial.charge(queue, due_of(*projected.queue(queue), head->request, head->order_key.borrow_level > 0));
    for (const auto& [key, amount] : request) {
      const api::Total short_by = -projected.account(own, key)->available();
      if (short_by <= 0) continue;
      const std::string message = fmt::format(
          "the unused quota for {} in flavor {} is kept for Workload {}, the head of StrictFIFO ClusterQueue {} "
          "({} needed, {} free)",
          key.resource.str(), key.flavor.str(), head->key.string(), queue.str(),
          api::format_amount(key.resource, amount),
          api::format_amount(key.resource, std::max<api::Total>(0, amount - short_by)));
      return cache::Inadmissibility{.reason = {api::reason::pending, message},
                                    .on_any_quota_freed = true,
                                    .retry_at = first_lapse,
                                    .hold_owner = head->key};
    }
  }
  return std::nullopt;
}

}  // namespace berth::scheduler
