#include "scheduler/admission/preemptors.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "scheduler/admission/assign.h"
#include "scheduler/admission/moves.h"
#include "scheduler/gangs/planned_pods.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/holds/hold_limits.h"
#include "scheduler/preemption/workload_preempts_pods.h"

namespace berth::scheduler {
namespace {

using cache::Cause;

std::string path_of(const Name& queue, const cache::QueueState& queues) {
  std::string path;
  for (const cache::QuotaNode* node : queues.quota().projected().queue(queue)->path())
    path += fmt::format("/{}", node->name.str());
  return path;
}

// Finds a preemptor's victims by their pods, since a restart forgets its hold and their quota is freed before they go.
bool waits_for_its_own_victims(const AdmissionContext& context, const cache::Plan& plan) {
  const auto is_its_victim = [&](const api::PodPtr& pod) {
    if (!pod->meta.deleted) return false;
    const cache::WorkloadInfo* owner = context.queues.owner_of(*pod);
    return owner == nullptr ? pod->preempted : api::preemptor_uid(*owner->workload) == context.entry.workload->meta.uid;
  };
  return std::ranges::any_of(plan.pod_sets, [&](const cache::Plan::PodSet& set) {
    return std::ranges::any_of(set.nodes, [&](const Name& node) {
      return std::ranges::any_of(context.nodes.cluster().find(node)->pods, is_its_victim);
    });
  });
}

// A Workload that merely waits for what is leaving gets a hold only if it is, or could have been, the preemptor.
bool deserves_a_hold(const AdmissionContext& context, const Assignment& assignment) {
  return assignment.evicts() || context.entry.nomination || may_follow_an_eviction(context) ||
         !context.queues.quota().that_made_way_for(context.entry).empty() ||
         waits_for_its_own_victims(context, assignment.plan);
}

Cause remark_on(const Hold::Victims& victims) {
  if (victims.workloads > 0) return {.kind = Cause::Kind::AwaitsVictims, .limit = victims.workloads};
  if (victims.shrunk > 0) return {.kind = Cause::Kind::AwaitsShrinking, .limit = victims.shrunk};
  if (victims.pods > 0) return {.kind = Cause::Kind::AwaitsPodVictims, .limit = victims.pods};
  return {.kind = Cause::Kind::AwaitsStoppingWork};
}

// Whether the pod is on one of the hold's nodes, or its Workload has quota that the hold's owner may be waiting for.
bool is_in_the_way(const cache::PodPlacement& placement, const Hold& hold, const cache::QueueState& queues) {
  if (std::ranges::count(hold.nominees, placement.node, &cache::PodPlacement::node) > 0) return true;
  const cache::WorkloadInfo* owner = queues.owner_of(*placement.pod);
  const cache::QuotaTree& quota = queues.quota().current();
  return owner != nullptr && owner->accounting.usage_state == cache::Accounting::UsageState::Evicting &&
         quota.root_of(owner->accounting.cluster_queue) == quota.root_of(hold.queue);
}

void evict_victims(const AdmissionContext& context, const Assignment& assignment, Hold::Victims& counts,
                   Decisions& decisions) {
  if (!assignment.evicts()) return;
  cache::QueueState& queues = context.queues;
  const std::vector<Name> chain = queues.history().chain_through(context.entry);
  queues.note_preemption_round(context.entry.key(), context.now);
  for (const auto& [victim, reason, shrink] : assignment.victims.value()) {
    cache::Preemption preemption{.reason = reason,
                                 .preemptor = context.entry.workload,
                                 .preemptor_path = path_of(context.queue_name(), queues),
                                 .victim_path = path_of(victim->accounting.cluster_queue, queues)};
    if (shrink) {
      ++counts.shrunk;
      carry_out(*shrink, *victim, std::move(preemption), chain, context, decisions);
      continue;
    }
    if (victim->accounting.holds_quota()) ++counts.workloads;
    queues.preempt(victim->key(), std::move(preemption), chain, context.now);
    sync_placeholders(victim->key(), queues, context.nodes, context.now);
  }
  counts.pods += static_cast<std::int32_t>(assignment.pod_victims.size());
  preempt_pods(context.nodes, assignment.pod_victims, api::ref_of(*context.entry.workload), chain, decisions.evictions);
  context.holds.end_needless(context);
}

// A preemptor below `node` whose hold includes that quota, or null.
const cache::WorkloadInfo* preemptor_with(const api::FlavorResource& key, const cache::QuotaNode& node,
                                          const cache::QueueState& queues) {
  const cache::WorkloadInfo* found = nullptr;
  node.for_each_queue([&](const cache::QuotaNode& queue) {
    for (const cache::WorkloadInfo* preemptor : queues.quota().preemptors(queue.name)) {
      if (found == nullptr &&
          std::ranges::count(preemptor->accounting.usage, key, &cache::Usage::value_type::first) > 0)
        found = preemptor;
    }
  });
  return found;
}

}  // namespace

cache::Inadmissibility preempt(const AdmissionContext& context, AssignmentResult result, Decisions& decisions) {
  const cache::WorkloadInfo& entry = context.entry;
  Assignment& assignment = result.assignment.value();
  cache::Inadmissibility why = std::move(result.inadmissible);
  why.reason.remarks.clear();
  why.hints.hold_owner.reset();

  Hold hold{.kind = HoldKind::Preemptor,
            .owner = entry.key(),
            .order = entry.accounting.order,
            .queue = context.queue_name(),
            .quota = cache::usage_of(*entry.workload, assignment.admission),
            .borrow_level = assignment.borrow_level};
  // New victims bring the Workload closer to starting. Only waiting for earlier ones can lapse.
  if (assignment.evicts()) context.queues.hold_timer(entry.key()).stop();
  const bool is_deserved = deserves_a_hold(context, assignment);
  if (is_deserved && extend(hold, context)) {
    if (const Hold* earlier = context.holds.find(hold.kind, hold.owner)) hold.victims = earlier->victims;
    evict_victims(context, assignment, hold.victims, decisions);
    hold.nominees = nominees_for(hold.kind, hold.owner, context.nodes,
                                 pods_to_place(*entry.workload, assignment.admission, context.queues), assignment.plan);
    context.queues.nominate(entry.key(), std::move(assignment.admission));
    context.holds.put(hold, context.nodes);
    hold_room_for_movers(context, assignment);
    why.hints.lacks_room = false;
  } else {
    drop_nomination(context);
    is_deserved ? why.reason.remarks.push_back(lapse_of(context)) : name_preemptor(context, why);
  }
  why.reason.remarks.insert(why.reason.remarks.begin(), remark_on(hold.victims));

  why.hints.on_any_quota_freed = true;
  if (is_deserved) why.hints.retry_by(hold.end);
  if (!assignment.plan.pod_sets.empty()) {
    why.hints.events |= cache::node_local_events | cache::ClusterEvent::AffinityChanged;
    // Look again when a victim that is not stopping will be overdue.
    why.hints.retry_by(context.now + context.config.scheduler.replan_timeout + std::chrono::seconds{1});
  }
  return why;
}

void drop_nomination(const AdmissionContext& context) {
  if (!context.entry.nomination) return;
  context.queues.drop_nomination(context.entry.key());
  context.holds.end(HoldKind::Preemptor, context.entry.key(), context.nodes);
}

// A preemptor's victims, and Workloads that are ahead of it only by age or past usage, must not get what it freed.
void yield_nominations_to(const AdmissionContext& head) {
  if (head.entry.nomination) return;
  for (const cache::WorkloadInfo* behind : std::vector(head.queues.quota().preemptors(head.queue_name()))) {
    if (behind->accounting.order.priority >= head.entry.accounting.order.priority) continue;
    const AdmissionContext preemptor{head, *behind};
    const auto could_start = [&] {
      const HoldSetAside aside(preemptor);
      return assign(head, needs_nodes(head)).assignment.has_value();
    };
    if (could_start()) drop_nomination(preemptor);
  }
}

std::optional<cache::Inadmissibility> wait_for_preemptor(const AdmissionContext& victim) {
  const cache::EvictionRecord* record = victim.entry.evictions.get();
  if (record == nullptr || needs_nodes(victim) || victim.queues.find(record->preemptor) == nullptr) return std::nullopt;
  cache::Inadmissibility why{
      {cache::cause_naming(Cause::Kind::RoomLeftToPreemptor, record->preemptor, victim.entry.key().ns)},
      {.events = cache::ClusterEvent::PodAdded | cache::ClusterEvent::RoomFreed, .on_any_quota_freed = true}};
  const Hold* hold = victim.holds.find(HoldKind::Preemptor, record->preemptor);
  if (hold != nullptr && !hold->nominees.empty()) return why;
  const cache::Gang* gang = victim.nodes.gangs().find(victim.queues.find(record->preemptor)->gang());
  if (gang == nullptr || std::ranges::all_of(gang->pod_sets, [](const auto& set) { return set.placeholders.empty(); }))
    return std::nullopt;
  // The preemptor's pods may never come.
  why.hints.retry_at = gang->reserved_at + victim.config.scheduler.replan_timeout;
  return why.hints.retry_at > victim.now ? std::optional(why) : std::nullopt;
}

void name_preemptor(const AdmissionContext& context, cache::Inadmissibility& why) {
  const cache::QuotaTree& quota = context.queues.quota().current();
  for (const auto& [key, needed] : why.hints.shortfalls) {
    const cache::Account* account = quota.account(context.queue_name(), key);
    if (account == nullptr || account->available() < needed) continue;
    if (const cache::WorkloadInfo* preemptor =
            preemptor_with(key, *quota.root_of(context.queue_name()), context.queues)) {
      why.hints.hold_owner = preemptor->key();
      why.reason.remarks.push_back(
          cache::cause_naming(Cause::Kind::HeldForPreemptor, preemptor->key(), context.entry.key().ns));
      return;
    }
  }
}

void report_overdue_victims(const AdmissionContext& context, Decisions& decisions) {
  Hold* const found = context.holds.find(HoldKind::Preemptor, context.entry.key());
  if (found == nullptr) return;
  Hold& hold = *found;
  for (const cache::PodPlacement& placement : LeavingPods(context).overdue) {
    const api::ObjectKey& pod = placement.pod->meta.key;
    if (std::ranges::count(hold.victims.overdue, pod) > 0 || !is_in_the_way(placement, hold, context.queues)) continue;
    hold.victims.overdue.push_back(pod);
    decisions.warnings.push_back(
        {hold.owner, "VictimNotStopping",
         fmt::format("{} is still on node {}, {} after it should have stopped. Looking for other victims",
                     capitalized(api::mention("pod", pod, hold.owner.ns)),
                     context.nodes.cluster()[placement.node].name.str(),
                     format_duration(context.config.scheduler.replan_timeout))});
  }
}

}  // namespace berth::scheduler
