#include "scheduler/admission/blocked_heads.h"

#include <fmt/core.h>

#include <algorithm>

#include "scheduler/admission/assign.h"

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
void BlockedHeads::note(const Applicant& applicant, const Finding& finding, const HeadOrder& order) {
  const api::ClusterQueue::Spec& spec = applicant.queue().spec;
  std::optional<Head> head;
  const bool reclaims = spec.preemption.reclaim == api::PreemptionPolicy::Victims::Any;
  if (!finding.assignment && spec.strict_fifo && !spec.cohort.empty() && !reclaims) {
    const std::optional<Assignment> due = entitlement_of(applicant);
    // Under fair sharing, shares decide among borrowers.
    if (due && (due->borrow_level == 0 || !applicant.config.fair_sharing)) {
      head = {order.precedence_of(applicant.entry, due->borrow_level),
              cache::usage_of(*applicant.entry.workload, due->admission)};
    }
  }
  set(applicant.entry.filing.cluster_queue, std::move(head), applicant.queues);
}

void BlockedHeads::review(const api::Name& queue, cache::QueueState& queues) {
  const auto found = by_queue_.find(queue);
  if (found == by_queue_.end()) return;
  const cache::WorkloadEntry* first = queues.first_in(queue);
  if (first == nullptr || first->filing.rank.uid != found->second.precedence.rank.uid) set(queue, {}, queues);
}

void BlockedHeads::set(const api::Name& queue, std::optional<Head> head, cache::QueueState& queues) {
  const auto before = by_queue_.extract(queue);
  if (before && before.mapped() != head) queues.ease(queue);
  // The next in line is protected only once it has been tried itself.
  if (before && !head) queues.wake_all_in(queue);
  if (head) by_queue_.emplace(queue, std::move(*head));
}

std::optional<cache::Wait> BlockedHeads::objection(const Applicant& applicant, const Precedence& precedence,
                                                   const cache::Usage& request) const {
  if (by_queue_.empty()) return std::nullopt;
  cache::QuotaTree& outlook = applicant.queues.outlook();
  const api::Name& own = applicant.entry.filing.cluster_queue;
  cache::QuotaTrial trial(outlook);
  trial.charge(own, request);
  for (const auto& [queue, head] : by_queue_) {
    if (queue == own || precedence < head.precedence || outlook.root_of(queue) != outlook.root_of(own)) continue;
    trial.charge(queue, due_of(*outlook.queue(queue), head.request, head.precedence.borrow_level > 0));
    for (const auto& [key, amount] : request) {
      const api::Total short_by = -outlook.account(own, key)->available();
      if (short_by <= 0) continue;
      return cache::Wait{
          api::reason::pending,
          fmt::format("the unused quota for {} in flavor {} is kept for the head of StrictFIFO "
                      "ClusterQueue {} ({} needed, {} free)",
                      key.resource.str(), key.flavor.str(), queue.str(), api::format_amount(key.resource, amount),
                      api::format_amount(key.resource, std::max<api::Total>(0, amount - short_by)))};
    }
  }
  return std::nullopt;
}

}  // namespace berth::scheduler
