#include "scheduler/admission/requeuer.h"

#include <algorithm>
#include <unordered_set>

#include "scheduler/framework/capacity.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/holds/unheld_room.h"

namespace berth::scheduler {
namespace {

using cache::PendingGroup;

void for_each_queue_below(const cache::QuotaNode& node, const auto& visit) {
  if (!node.is_cohort) visit(node);
  for (const cache::QuotaNode* child : node.children) for_each_queue_below(*child, visit);
}

}  // namespace

void Requeuer::requeue_for_freed_quota() {
  cache::QuotaCache& quota = context_.queues.quota();
  if (!quota.has_freed()) return;
  std::unordered_set<const cache::QuotaNode*> trees;
  for (const Name& queue : quota.take_freed()) trees.insert(quota.projected().root_of(queue));
  trees.erase(nullptr);

  const auto requeue_in = [&](const cache::QuotaNode& queue) {
    // Most groups are ruled out by this test, which need not load their Workloads from memory.
    const auto may_be_made_up = [&](const cache::Shortfall& shortfall) {
      const cache::Account* account = queue.find(shortfall.key);
      return account == nullptr || account->available() >= shortfall.needed;
    };
    pending_.requeue_for_quota(queue.name, [&](PendingGroup& group) -> std::optional<State> {
      const cache::RequeueHints& hints = group.hints;
      if (hints.on_any_quota_freed || (hints.may_preempt && has_victims(group))) return State::Active;
      if (group.state == State::Recheck || hints.shortfalls.empty()) return std::nullopt;
      if (hints.capacity.empty() && std::ranges::none_of(hints.shortfalls, may_be_made_up)) return std::nullopt;
      return may_fit_now(group) ? std::optional(State::Recheck) : std::nullopt;
    });
  };
  for (const cache::QuotaNode* tree : trees) for_each_queue_below(*tree, requeue_in);
}

void Requeuer::requeue_for_events(const cache::NodeEvents& events) {
  std::optional<UnheldRoom> room;
  pending_.requeue_for_events(events.events, [&](PendingGroup& group) -> std::optional<State> {
    cache::RequeueHints& hints = group.hints;
    hints.note_changed(events.nodes);
    if (hints.events.intersects(events.events)) return State::Active;
    if (hints.events_if_victims.intersects(events.events) && has_victims(group)) return State::Active;
    if (hints.may_move_others && !events.nodes.empty() &&
        (room ? *room : room.emplace(context_)).may_add_up_to(*group.first().workload))
      return State::Active;
    if (events.nodes.empty() || hints.capacity.empty()) return std::nullopt;
    return may_fit_now(group) ? std::optional(State::Recheck) : std::nullopt;
  });
}

void Requeuer::requeue_for_released_holds() {
  const HoldLedger::Releases released = context_.holds.take_releases();
  for (const api::ObjectKey& owner : released.owners) pending_.note_hold_ended(owner);
  for (const Name& queue : released.quota) context_.queues.quota().note_freed(queue);
  for (const auto& [queue, nodes] : released.nodes)
    pending_.requeue(queue, [&](PendingGroup& group) { return after_release(group, nodes); });
}

std::optional<Requeuer::State> Requeuer::after_release(PendingGroup& group, std::span<const cache::NodeId> nodes) {
  cache::RequeueHints& hints = group.hints;
  if (!hints.blocked_by_hold) return std::nullopt;
  hints.note_changed(nodes);
  // The hold's owner may have taken all that was free, and then this Workload would preempt.
  if (!hints.events.empty() || (!hints.backfilling && has_victims(group))) return State::Active;

  const AdmissionContext context{context_, group.first()};
  const BackfillCheck check = check_for(context, hints);
  const auto may_preempt_pods = [&](const cache::CapacityHint& hint) {
    return context.nodes.cluster().has_unqueued_below(hint.pod->priority);
  };
  // A Workload that no hold binds any more needs a new reason, and one that may preempt pods has more ways to start.
  if (!check.has_holds() || std::ranges::any_of(hints.capacity, may_preempt_pods)) return State::Active;
  return check.may_fit_now(hints) ? std::optional(State::Recheck) : std::nullopt;
}

const cache::WorkloadInfo* Requeuer::head_of(const Name& queue) {
  const cache::WorkloadInfo* first = pending_.first(queue);
  if (first == nullptr) return nullptr;
  const api::ClusterQueue::Spec& spec = context_.queues.catalog().cluster_queues.named(queue)->spec;
  PendingGroup& front = pending_.group_of(*first);
  // A Workload that was judged as backfilling has more rights now that it is first.
  if (spec.backfill && front.state != State::Active && front.hints.backfilling && !front.is_set_aside)
    pending_.move(front, State::Active);

  const bool is_strict = spec.strict_fifo && !spec.backfill;
  for (PendingGroup* group = &front; group != nullptr; group = is_strict ? nullptr : pending_.first_to_try(queue)) {
    if (group->state == State::Recheck && !may_fit_now(*group)) pending_.move(*group, State::Inadmissible);
    if (group->state != State::Inadmissible) return &group->first();
  }
  if (!is_strict) return nullptr;

  // A preemptor's victims may have been requeued ahead of it, and must not get what they freed.
  for (const cache::WorkloadInfo* preemptor : context_.queues.quota().preemptors(queue)) {
    if (pending_.group_of(*preemptor).state != State::Inadmissible) return preemptor;
  }
  pending_.note_blocked_by_head(queue);
  return nullptr;
}

BackfillCheck Requeuer::check_for(const AdmissionContext& context, const cache::RequeueHints& hints) const {
  if (hints.may_be_guest) return BackfillCheck(context);
  return {context, starvation_,
          hints.backfilling ? backfill_.hold_of_head(context.queue_name(), context.holds) : nullptr};
}

bool Requeuer::may_fit_now(PendingGroup& group) const {
  // A group that lacks only room is judged without loading its Workloads from memory.
  if (group.hints.shortfalls.empty() && !group.hints.blocked_by_hold)
    return any_may_fit(context_.nodes.cluster(), group.hints.capacity, {});
  const AdmissionContext context{context_, group.first()};
  return BackfillCheck(context).may_fit_now(group.hints) &&
         (!group.hints.blocked_by_hold || check_for(context, group.hints).may_fit_now(group.hints));
}

// Whether there is any Workload that the policy lets the group's first evict.
bool Requeuer::has_victims(const PendingGroup& group) {
  const cache::QuotaCache& quota = context_.queues.quota();
  const Name& queue = group.first().accounting.cluster_queue;
  const api::PreemptionPolicy& policy = context_.queues.catalog().cluster_queues.named(queue)->spec.preemption;
  const auto& own = quota.reserving(queue);
  if (!own.empty() && cache::may_evict(policy.within_queue, group.order(), own.rbegin()->first)) return true;
  if (policy.reclaim == api::PreemptionPolicy::Victims::Never) return false;

  const auto [tree, is_unknown] = last_borrowers_.try_emplace(quota.projected().root_of(queue));
  if (is_unknown) {
    for_each_queue_below(*tree->first, [&](const cache::QuotaNode& node) {
      if (std::ranges::any_of(node.accounts, [](const auto& entry) { return entry.second.borrowed() > 0; }))
        tree->second.push_back(quota.reserving(node.name).rbegin()->first);
    });
  }
  return std::ranges::any_of(tree->second, [&](const cache::QueueOrder& last) {
    return cache::may_evict(policy.reclaim, group.order(), last);
  });
}

}  // namespace berth::scheduler
