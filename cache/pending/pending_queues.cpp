#include "cache/pending/pending_queues.h"

namespace berth::cache {

void PendingQueues::add(WorkloadInfo& info, double expected_cost) {
  const api::ObjectKey& local_queue = info.accounting.queued.value().local_queue;
  cluster_queues_[info.accounting.cluster_queue].pending.add(
      info, expected_cost, local_queue.name.empty() ? nullptr : fair_sharing_.current_past_usage(local_queue));
  dirty_.insert(info.accounting.cluster_queue);
}

void PendingQueues::remove(WorkloadInfo& info) {
  const auto entry = cluster_queues_.find(info.accounting.cluster_queue);
  auto& [pending, blocking] = entry->second;
  if (blocking != nullptr && blocking->members.size() == 1 && &blocking->first() == &info) blocking = nullptr;
  if (pending.group_of(info).members.size() == 1) drop_retry(info);
  pending.remove(info);
  if (pending.empty()) cluster_queues_.erase(entry);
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
  return cluster_queues_.at(info.accounting.cluster_queue).pending.group_of(info).position_of(info.accounting.order);
}

const WorkloadInfo* PendingQueues::first(const Name& queue) {
  const auto entry = cluster_queues_.find(queue);
  return entry == cluster_queues_.end() ? nullptr : &entry->second.pending.first(fair_sharing_.changes()).first();
}

void PendingQueues::mark_inadmissible(const WorkloadInfo& info, Inadmissibility why) {
  const Name& name = info.accounting.cluster_queue;
  awaited_events_ |= why.hints.awaited_events();
  awaits_pods_ready_ |= why.hints.awaits_pods_ready;
  awaits_more_than_free_quota_ |= why.hints.on_any_quota_freed || !why.hints.preempts_for.empty();
  if (why.hints.hold_owner) named_owners_.insert(*why.hints.hold_owner);
  drop_retry(info);
  if (why.hints.retry_at) retries_.emplace(*why.hints.retry_at, name, PendingQueue::group_key_of(info));
  PendingQueue& queue = queue_of(info);
  PendingGroup& group = queue.group_of(info);
  queue.mark_inadmissible(group, std::move(why), stale_);
  if (group.has_stale_reasons) with_stale_reasons_.insert(name);
  dirty_.insert(name);
}

void PendingQueues::drop_retry(const WorkloadInfo& info) {
  if (const std::optional<Time> time = group_of(info).hints.retry_at)
    retries_.erase({*time, info.accounting.cluster_queue, PendingQueue::group_key_of(info)});
}

void PendingQueues::activate_all(const Name& queue) {
  visit_queues(queue, [](PendingQueue& pending) {
    pending.activate_all();
    return true;
  });
}

void PendingQueues::activate(PendingGroup& group) {
  queue_of(group.first()).move(group, State::Active);
  dirty_.insert(group.first().accounting.cluster_queue);
}

void PendingQueues::scout_for(PendingGroup& group, std::size_t key, RequeueHints hints) {
  if (queue_of(group.first()).scout_for(group, key, std::move(hints)).has_stale_reasons)
    with_stale_reasons_.insert(group.first().accounting.cluster_queue);
}

void PendingQueues::activate_due(Time now) {
  for (; next_retry() && *next_retry() <= now; retries_.erase(retries_.begin())) {
    const auto& [time, queue, group_key] = *retries_.begin();
    visit_queues(queue, [&](PendingQueue& pending) { return pending.activate_if_due(group_key, now); });
  }
}

std::optional<Time> PendingQueues::next_retry() const {
  return retries_.empty() ? std::nullopt : std::optional(std::get<Time>(*retries_.begin()));
}

void PendingQueues::note_all_pods_ready() {
  if (!std::exchange(awaits_pods_ready_, false)) return;
  requeue({}, [](const Waiter& waiter, const WorkloadInfo& /*oldest*/) {
    return waiter.hints.awaits_pods_ready ? std::optional(State::Active) : std::nullopt;
  });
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
      return pending.has_any_to_try();
    });
  }
  return refreshed;
}

}  // namespace berth::cache
