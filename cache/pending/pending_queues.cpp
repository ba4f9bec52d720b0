#include "cache/pending/pending_queues.h"

namespace berth::cache {
namespace {

// A judge that activates the groups whose hints pass the test.
auto activating_if(auto test) {
  return [test](const PendingGroup& group) {
    return test(group.hints) ? std::optional(PendingGroup::State::Active) : std::nullopt;
  };
}

}  // namespace

PendingQueue& PendingQueues::queue_of(const WorkloadInfo& info) {
  return cluster_queues_.at(info.accounting.cluster_queue).queues.at(info.accounting.queued.value().local_queue);
}

void PendingQueues::add(WorkloadInfo& info, double expected_cost) {
  cluster_queues_[info.accounting.cluster_queue].queues[info.accounting.queued.value().local_queue].add(info,
                                                                                                        expected_cost);
  dirty_.insert(info.accounting.cluster_queue);
}

void PendingQueues::remove(WorkloadInfo& info) {
  const auto entry = cluster_queues_.find(info.accounting.cluster_queue);
  auto& [queues, blocking] = entry->second;
  const auto queue = queues.find(info.accounting.queued.value().local_queue);
  if (blocking != nullptr && blocking->members.size() == 1 && &blocking->first() == &info) blocking = nullptr;
  queue->second.remove(info);
  if (queue->second.empty()) queues.erase(queue);
  if (queues.empty()) cluster_queues_.erase(entry);
  dirty_.insert(info.accounting.cluster_queue);
}

void PendingQueues::reorder(const Name& queue,
                            const std::function<std::optional<double>(const WorkloadInfo&)>& cost_of) {
  visit_queues(queue, [&](PendingQueue& pending) {
    pending.reorder(cost_of);
    return true;
  });
}

QueuePosition PendingQueues::position_of(const WorkloadInfo& info) const {
  const Accounting::Queued& queued = info.accounting.queued.value();
  const PendingQueue& queue = cluster_queues_.at(info.accounting.cluster_queue).queues.at(queued.local_queue);
  QueuePosition position = queue.group_of(info).position_of(info.accounting.order);
  if (!queued.local_queue.name.empty() && !queued.is_overdue)
    position.past_usage = fair_sharing_.past_usage(queued.local_queue);
  return position;
}

PendingGroup* PendingQueues::soonest(const Name& queue, PendingGroup* (*pick)(PendingQueue&)) {
  const auto entry = cluster_queues_.find(queue);
  if (entry == cluster_queues_.end()) return nullptr;
  if (entry->second.queues.size() == 1) return pick(entry->second.queues.begin()->second);
  PendingGroup* best = nullptr;
  QueuePosition best_position;
  for (auto& [local_queue, pending] : entry->second.queues) {
    PendingGroup* group = pick(pending);
    if (group == nullptr) continue;
    if (auto position = position_of(group->first()); best == nullptr || position < best_position) {
      best = group;
      best_position = std::move(position);
    }
  }
  return best;
}

const WorkloadInfo* PendingQueues::first(const Name& queue) {
  const PendingGroup* group = soonest(queue, [](PendingQueue& pending) { return &pending.first(); });
  return group == nullptr ? nullptr : &group->first();
}

PendingGroup* PendingQueues::first_to_try(const Name& queue) {
  return soonest(queue, [](PendingQueue& pending) { return pending.first_to_try(); });
}

void PendingQueues::mark_inadmissible(const WorkloadInfo& info, Inadmissibility why) {
  const Name& name = info.accounting.cluster_queue;
  awaited_events_ |= why.hints.awaited_events();
  awaits_pods_ready_ |= why.hints.awaits_pods_ready;
  if (why.hints.hold_owner) named_owners_.insert(*why.hints.hold_owner);
  if (why.hints.retry_at) retries_.emplace(*why.hints.retry_at, name);
  PendingQueue& queue = queue_of(info);
  PendingGroup& group = queue.group_of(info);
  queue.mark_inadmissible(group, std::move(why), stale_);
  if (group.has_stale_reasons) with_stale_reasons_.insert(name);
  dirty_.insert(name);
}

void PendingQueues::activate_all(const Name& queue) {
  requeue(queue, activating_if([](const RequeueHints& /*hints*/) { return true; }));
}

void PendingQueues::activate_due(Time now) {
  const auto is_due = [now](const RequeueHints& hints) { return hints.retry_at && *hints.retry_at <= now; };
  for (; !retries_.empty() && retries_.begin()->first <= now; retries_.erase(retries_.begin()))
    requeue(retries_.begin()->second, activating_if(is_due));
}

std::optional<Time> PendingQueues::next_retry() const {
  return retries_.empty() ? std::nullopt : std::optional(retries_.begin()->first);
}

void PendingQueues::note_all_pods_ready() {
  if (std::exchange(awaits_pods_ready_, false))
    requeue({}, activating_if([](const RequeueHints& hints) { return hints.awaits_pods_ready; }));
}

void PendingQueues::note_hold_ended(const api::ObjectKey& owner) {
  if (named_owners_.erase(owner) > 0)
    visit_queues({}, [&](PendingQueue& pending) { return pending.forget_reasons_naming(owner); });
}

void PendingQueues::note_blocked_by_head(const Name& queue) {
  PendingGroup& head = group_of(*first(queue));
  // An overtaken head is no longer tried, unless it is a preemptor, so its own reason would go stale.
  PendingGroup* overtaken = std::exchange(cluster_queues_.at(queue).blocking, &head);
  if (overtaken != nullptr && overtaken != &head && !overtaken->first().nomination)
    queue_of(overtaken->first()).forget_reason(*overtaken);

  visit_queues(queue, [&](PendingQueue& pending) {
    if (!pending.has_members_without_reason()) return false;
    pending.set_missing_reasons(reason_for({.kind = Cause::Kind::BehindStrictHead, .subject = queue}), stale_);
    return false;
  });
}

std::size_t PendingQueues::refresh_stale_reasons() {
  std::size_t refreshed = 0;
  for (const Name& queue : std::exchange(with_stale_reasons_, {})) {
    visit_queues(queue, [&](PendingQueue& pending) {
      refreshed += pending.refresh_stale_reasons(stale_);
      return false;
    });
  }
  return refreshed;
}

}  // namespace berth::cache
