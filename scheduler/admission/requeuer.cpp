#include "scheduler/admission/requeuer.h"

#include <algorithm>

#include "scheduler/admission/lent_quota_policy.h"
#include "scheduler/admission/shared_hints.h"
#include "scheduler/framework/capacity.h"
#include "scheduler/holds/unheld_room.h"
#include "scheduler/preemption/prospects.h"

namespace berth::scheduler {

using cache::PendingGroup;
using cache::RequeueHints;
using cache::Waiter;
using cache::WorkloadInfo;

void Requeuer::requeue_for_freed_quota() {
  cache::QuotaCache& quota = context_.queues.quota();
  if (!quota.has_freed()) return;
  for (const Name& queue : quota.take_freed()) trees_.insert(quota.projected().root_of(queue));
  trees_.erase(nullptr);

  const auto requeue_in = [&](const cache::QuotaNode& queue) {
    pending_.requeue_for_quota(queue.name, [&](Waiter& waiter, const WorkloadInfo& oldest) -> std::optional<State> {
      RequeueHints& hints = waiter.hints;
      if (hints.on_any_quota_freed) return State::Active;
      if (waiter.state == State::Recheck) return std::nullopt;
      // Most waiters are ruled out by their shortfalls, without their Workloads being loaded from memory.
      const bool may_start =
          ((!hints.lent.empty() || any_made_up(hints.shortfalls, queue)) && may_fit_now(hints, oldest)) ||
          (!hints.blocked_by_hold && may_preempt_now(hints, oldest));
      return may_start ? std::optional(State::Recheck) : std::nullopt;
    });
  };
  for (const cache::QuotaNode* tree : trees_) tree->for_each_queue(requeue_in);
}

void Requeuer::requeue_for_events(const cache::NodeEvents& events) {
  std::optional<UnheldRoom> room;
  pending_.requeue_for_events(events.events, [&](Waiter& waiter, const WorkloadInfo& oldest) -> std::optional<State> {
    RequeueHints& hints = waiter.hints;
    note_changed(hints.capacity, events.nodes);
    if (events.includes(hints.events, oldest.key().ns) || hints.selected.have_changed()) return State::Active;
    if (hints.may_move_others && !events.nodes.empty() &&
        (room ? *room : room.emplace(context_)).may_add_up_to(*oldest.workload))
      return State::Active;
    if (waiter.state == State::Recheck) return std::nullopt;
    const auto was_judged_for_victims = [&] {
      return trees_.contains(context_.queues.quota().projected().root_of(oldest.accounting.cluster_queue));
    };
    const bool may_start = (hints.events_if_victims.intersects(events.events) && !was_judged_for_victims() &&
                            may_preempt_now(hints, oldest)) ||
                           (!events.nodes.empty() && !hints.capacity.empty() && may_fit_now(hints, oldest));
    return may_start ? std::optional(State::Recheck) : std::nullopt;
  });
}

void Requeuer::requeue_for_released_holds() {
  const HoldLedger::Releases released = context_.holds.take_releases();
  for (const api::ObjectKey& owner : released.owners) pending_.note_hold_ended(owner);
  for (const Name& queue : released.quota) context_.queues.quota().note_freed(queue);
  for (const auto& [queue, each] : released.by_queue) {
    pending_.requeue(queue,
                     [&](Waiter& waiter, const WorkloadInfo& oldest) { return after_release(waiter, oldest, each); });
  }
}

std::optional<Requeuer::State> Requeuer::after_release(Waiter& waiter, const WorkloadInfo& oldest,
                                                       const HoldLedger::Releases::Released& released) {
  RequeueHints& hints = waiter.hints;
  const bool awaits_room = !hints.capacity.empty() || !hints.events.empty();
  if (!hints.blocked_by_hold || (released.only_moved && !awaits_room)) return std::nullopt;
  note_changed(hints.capacity, released.nodes);
  const auto may_preempt_pods = [&](const cache::CapacityHint& hint) {
    return context_.nodes.cluster().has_unqueued_below(hint.pod->priority);
  };
  if (hints.events.intersects(cache::ClusterEvent::RoomFreed) || std::ranges::any_of(hints.capacity, may_preempt_pods))
    return State::Active;
  const AdmissionContext context{context_, oldest};
  const BackfillCheck check = check_for(context, hints);
  // A Workload that no hold binds any more needs a new reason.
  if (!check.has_holds()) return State::Active;
  // The hold's owner may have taken all that was free, and then this Workload would preempt.
  return check.may_fit_now(hints) || may_preempt_now(hints, oldest) ? std::optional(State::Recheck) : std::nullopt;
}

const WorkloadInfo* Requeuer::head_of(const Name& queue) {
  const WorkloadInfo* first = pending_.first(queue);
  if (first == nullptr) return nullptr;
  const api::ClusterQueue::Spec& spec = context_.queues.catalog().cluster_queues.named(queue)->spec;
  cache::PendingQueue& pending = pending_.queue_of(*first);
  PendingGroup& front = pending.group_of(*first);
  // A Workload that was judged as backfilling has more rights now that it is first.
  if (spec.backfill && front.state != State::Active && front.hints.backfilling && !front.is_set_aside)
    pending.move(front, State::Active);

  const bool is_strict = spec.strict_fifo && !spec.backfill;
  for (PendingGroup* group = &front; group != nullptr; group = is_strict ? nullptr : pending.first_to_try()) {
    if (is_to_be_tried(*group, pending)) return &group->first();
  }
  if (!is_strict) return nullptr;

  // A preemptor's victims may have been requeued ahead of it, and must not get what they freed.
  for (const WorkloadInfo* preemptor : context_.queues.quota().preemptors(queue)) {
    if (pending.group_of(*preemptor).waiter().state != State::Inadmissible) return preemptor;
  }
  pending_.note_blocked_by_head(queue);
  return nullptr;
}

bool Requeuer::is_to_be_tried(PendingGroup& group, cache::PendingQueue& queue) {
  Waiter& waiter = group.waiter();
  if (waiter.state == State::Inadmissible) return false;
  if (waiter.state == State::Recheck &&
      !is_worth_a_try(waiter.hints, group.list != nullptr ? group.list->oldest() : group.first())) {
    group.list != nullptr ? void(waiter.state = State::Inadmissible) : queue.move(group, State::Inadmissible);
    return false;
  }
  // The group's wait for room began before its own first try for that.
  if (group.list != nullptr && waiter.hints.lacks_room) group.first().lacked_room = true;
  return true;
}

void Requeuer::enlist(PendingGroup& group) {
  const AdmissionContext context{context_, group.first()};
  if (!can_be_shared(group.hints, context)) return;
  cache::PendingQueue& queue = pending_.queue_of(context.entry);
  const ListKeys keys(group.hints, context, starvation_.contender(context).is_starved);
  const std::size_t key = keys.needs_rights || queue.find_list(keys.by_rights) ? keys.by_rights : keys.by_size;
  cache::WaitingList* const list = queue.find_list(key);
  if (list != nullptr && list->groups.first()->is_ahead_of(group)) return queue.join(group, *list);

  // With hints that are satisfied already, the scout would be tried again at once.
  RequeueHints hints = relaxed(group.hints, context);
  const bool is_oldest = list == nullptr || group.order() < list->oldest().accounting.order;
  if (!is_worth_a_try(hints, is_oldest ? context.entry : list->oldest()))
    pending_.scout_for(group, key, std::move(hints));
}

BackfillCheck Requeuer::check_for(const AdmissionContext& context, const RequeueHints& hints) const {
  if (hints.may_be_guest) return BackfillCheck(context);
  return {context, starvation_,
          hints.backfilling ? backfill_.hold_of_head(context.queue_name(), context.holds) : nullptr};
}

bool Requeuer::may_fit_now(RequeueHints& hints, const WorkloadInfo& oldest) const {
  if (!hints.lent.empty()) return is_clear_of_lent_quota({context_, oldest}, hints.lent);
  // A waiter that lacks only room is judged without loading its Workloads from memory.
  if (hints.shortfalls.empty() && !hints.blocked_by_hold)
    return any_may_fit(context_.nodes.cluster(), hints.capacity, {});
  const AdmissionContext context{context_, oldest};
  return BackfillCheck(context).may_fit_now(hints) &&
         (!hints.blocked_by_hold || check_for(context, hints).may_fit_now(hints));
}

bool Requeuer::may_preempt_now(RequeueHints& hints, const WorkloadInfo& oldest) const {
  if (hints.preempts_for.empty()) return false;
  const AdmissionContext context{context_, oldest};
  const auto is_promising = [&](const cache::Usage& request) {
    return may_have_victims(context, request, EqualShares::DoNotCount);
  };
  // A Workload that fits but for a hold waits for that hold.
  return std::ranges::any_of(hints.preempts_for, is_promising) &&
         !(hints.blocked_by_hold && BackfillCheck(context).may_fit_now(hints));
}

}  // namespace berth::scheduler
