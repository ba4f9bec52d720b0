#include "scheduler/admission/preemptors.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "scheduler/admission/assign.h"
#include "scheduler/admission/hold_limits.h"
#include "scheduler/gangs/planned_pods.h"
#include "scheduler/preemption/workload_preempts_pods.h"

namespace berth::scheduler {
namespace {

using cache::ClusterEvent;

std::string path_of(const Name& queue, const cache::QueueState& queues) {
  std::string path;
  for (const cache::QuotaNode* node : queues.projected_quota().queue(queue)->path())
    path += fmt::format("/{}", node->name.str());
  return path;
}

// No pod outranks them.
std::vector<cache::Nominee> nominees_for(const AdmissionContext& context, const Assignment& assignment,
                                         const cache::NodeState& nodes) {
  const api::Workload& workload = *context.entry.workload;
  std::vector<cache::Nominee> nominees;
  for (auto& [pod, node] :
       stand_ins(nodes, pods_to_place(workload, assignment.admission, context.queues), assignment.plan)) {
    pod->priority = std::numeric_limits<std::int32_t>::max();
    nominees.push_back({std::move(pod), nodes.cluster()[node].name});
  }
  return nominees;
}

// A restart forgets the claim, and a victim's quota is free long before its pods are gone.
bool waits_for_its_own_victims(const AdmissionContext& context, const cache::Plan& plan,
                               const cache::Cluster& cluster) {
  const auto is_its_victim = [&](const api::PodPtr& pod) {
    if (!pod->meta.deleted) return false;
    const cache::WorkloadInfo* owner = context.queues.find({pod->meta.key.ns, pod->workload});
    return owner == nullptr ? pod->preempted : api::preemptor_uid(*owner->workload) == context.entry.workload->meta.uid;
  };
  return std::ranges::any_of(plan.pod_sets, [&](const cache::Plan::PodSet& set) {
    return std::ranges::any_of(
        set.nodes, [&](const Name& node) { return std::ranges::any_of(cluster.find(node)->pods, is_its_victim); });
  });
}

std::string describe_wait(const cache::Nomination* claim) {
  if (claim != nullptr && claim->victims > 0)
    return fmt::format("Pending the preemption of {} workload(s)", claim->victims);
  if (claim != nullptr && claim->pod_victims > 0)
    return fmt::format("Pending the preemption of {} pod(s) of lower priority", claim->pod_victims);
  return "Pending the end of work that is already stopping";
}

// On one of its nodes, or with quota that it may be waiting for.
bool is_in_the_way(const cache::PodPlacement& placement, const AdmissionContext& context,
                   const cache::Cluster& cluster) {
  if (std::ranges::count(context.entry.nomination->nominees, cluster[placement.node].name, &cache::Nominee::node) > 0)
    return true;
  const cache::WorkloadInfo* owner = context.queues.find({placement.pod->meta.key.ns, placement.pod->workload});
  const cache::QuotaTree& quota = context.queues.quota();
  return owner != nullptr && owner->accounting.usage_state == cache::Accounting::UsageState::Evicting &&
         quota.root_of(owner->accounting.cluster_queue) == quota.root_of(context.entry.accounting.cluster_queue);
}

// Returns how many of them were running, or about to.
std::int32_t evict(const AdmissionContext& context, const std::vector<Victim>& victims, const std::vector<Name>& chain,
                   cache::NodeState& nodes) {
  cache::QueueState& queues = context.queues;
  std::int32_t holders = 0;
  for (const auto& [victim, reason] : victims) {
    const api::ObjectKey& key = victim->workload->meta.key;
    if (victim->accounting.holds_quota()) ++holders;
    queues.preempt(key,
                   {.reason = reason,
                    .preemptor = context.entry.workload,
                    .preemptor_path = path_of(context.entry.accounting.cluster_queue, queues),
                    .victim_path = path_of(victim->accounting.cluster_queue, queues)},
                   chain, context.now);
    sync_placeholders(key, queues, nodes, context.now);
  }
  release_abandoned_room(queues, nodes);
  return holders;
}

// Whether anything is to be kept for it. New victims are a gain, and waiting for the earlier ones may lapse.
bool is_worth_a_claim(const AdmissionContext& context, const Assignment& assignment, const cache::Cluster& cluster,
                      cache::Inadmissibility& inadmissible) {
  const cache::WorkloadInfo& entry = context.entry;
  cache::HoldTimer& timer = context.queues.hold_timer(entry.workload->meta.key);
  if (assignment.evicts()) {
    timer.stop();
  } else if (!entry.nomination && !may_follow_an_eviction(context) &&
             !waits_for_its_own_victims(context, assignment.plan, cluster)) {
    return false;
  }
  const Duration timeout = context.config.scheduler.hold_timeout;
  const cache::Usage request = cache::usage_of(*entry.workload, assignment.admission);
  const bool stands = timer.note({.quota = quota_lacking(entry.accounting.cluster_queue, request, context.queues)},
                                 context.now, timeout);
  inadmissible.retry_by(timer.next_turn(context.now, timeout));
  if (!stands) inadmissible.remark = describe_lapse(context);
  return stands;
}

// Null unless a ClusterQueue below `node` has one whose claim includes that quota.
const cache::WorkloadInfo* claimant_of(const api::FlavorResource& key, const cache::QuotaNode& node,
                                       const cache::QueueState& queues) {
  for (const cache::QuotaNode* child : node.children) {
    if (const cache::WorkloadInfo* preemptor = claimant_of(key, *child, queues)) return preemptor;
  }
  if (node.is_cohort) return nullptr;
  for (const cache::WorkloadInfo* preemptor : queues.preemptors(node.name)) {
    if (std::ranges::count(preemptor->accounting.usage, key, &cache::Usage::value_type::first) > 0) return preemptor;
  }
  return nullptr;
}

}  // namespace

ClaimSetAside::ClaimSetAside(const AdmissionContext& context, cache::NodeState& nodes)
    : claim_(context.entry.nomination.get()), cluster_(nodes.cluster()), trial_(context.queues.projected_quota()) {
  if (claim_ == nullptr) return;
  trial_.release(context.entry.accounting.cluster_queue, context.entry.accounting.usage);
  unseat_nominees(*claim_, cluster_);
}

ClaimSetAside::~ClaimSetAside() {
  if (claim_ != nullptr) seat_nominees(*claim_, cluster_);
}

cache::Inadmissibility preempt_and_claim(const AdmissionContext& context, AssignmentResult result,
                                         cache::NodeState& nodes, std::vector<PodEviction>& evictions) {
  const cache::WorkloadInfo& entry = context.entry;
  Assignment& assignment = result.assignment.value();
  cache::Inadmissibility inadmissible = std::move(result.inadmissible);
  inadmissible.remark = {};
  inadmissible.hold_owner.reset();
  if (is_worth_a_claim(context, assignment, nodes.cluster(), inadmissible)) {
    const std::vector<Name> chain = context.queues.history().chain_through(entry);
    if (assignment.evicts()) context.queues.note_round(entry.workload->meta.key, context.now);
    cache::Nomination claim = entry.nomination ? *entry.nomination : cache::Nomination{};
    claim.victims += evict(context, assignment.victims.value(), chain, nodes);
    claim.pod_victims += static_cast<std::int32_t>(assignment.pod_victims.size());
    preempt_pods(nodes, assignment.pod_victims, api::ref_of(*entry.workload), chain, evictions);
    // Moving the nominees wakes nobody, or two preemptors could wake each other for ever.
    unseat_nominees(claim, nodes.cluster());
    claim.nominees = nominees_for(context, assignment, nodes);
    claim.admission = std::move(assignment.admission);
    context.queues.nominate(entry.workload->meta.key, std::move(claim));
    seat_nominees(*entry.nomination, nodes.cluster());
  } else if (entry.nomination) {
    context.queues.drop_nomination(entry.workload->meta.key);
    release_abandoned_room(context.queues, nodes);
  }

  inadmissible.on_any_quota_freed = true;
  inadmissible.lacks_room &= !entry.nomination;
  if (!assignment.plan.pod_sets.empty()) {
    inadmissible.events |= ClusterEvent::NodeChanged | ClusterEvent::RoomFreed | ClusterEvent::AffinityChanged;
    // By then each victim shows whether it is stopping.
    inadmissible.retry_by(context.now + context.config.scheduler.replan_timeout + std::chrono::seconds{1});
  }
  inadmissible.reason = inadmissible.reason.and_that(describe_wait(entry.nomination.get()));
  return inadmissible;
}

// A claimant's victims, and those ahead of it only by age or past usage, must not get what was freed for it.
void yield_claims_to(const AdmissionContext& head, cache::NodeState& nodes) {
  cache::QueueState& queues = head.queues;
  const cache::Accounting& accounting = head.entry.accounting;
  for (const cache::WorkloadInfo* preemptor : queues.preemptors(accounting.cluster_queue)) {
    if (head.entry.nomination || preemptor->accounting.order.priority >= accounting.order.priority) continue;
    const auto could_start = [&] {
      const ClaimSetAside aside({*preemptor, queues, head.config, head.now}, nodes);
      return assign(head, needs_nodes(head) ? &nodes : nullptr).assignment.has_value();
    };
    if (could_start()) queues.drop_nomination(preemptor->workload->meta.key);
  }
}

std::optional<cache::Inadmissibility> wait_for_preemptor(const AdmissionContext& victim, cache::NodeState& nodes) {
  const cache::EvictionRecord* record = victim.entry.evictions.get();
  if (record == nullptr || needs_nodes(victim)) return std::nullopt;
  const cache::WorkloadInfo* preemptor = victim.queues.find(record->preemptor);
  if (preemptor == nullptr) return std::nullopt;
  cache::Inadmissibility inadmissible{
      .reason = {api::reason::pending,
                 fmt::format("The room that it left is kept for Workload {}", record->preemptor.string())},
      .events = ClusterEvent::PodAdded | ClusterEvent::RoomFreed,
      .on_any_quota_freed = true};
  if (preemptor->nomination && !preemptor->nomination->nominees.empty()) return inadmissible;

  const cache::Gang* gang = nodes.gangs().find(record->preemptor);
  if (gang == nullptr || std::ranges::all_of(gang->pod_sets, [](const auto& set) { return set.placeholders.empty(); }))
    return std::nullopt;
  // The preemptor's pods may never come.
  inadmissible.retry_at = gang->reserved_at + victim.config.scheduler.replan_timeout;
  return inadmissible.retry_at > victim.now ? std::optional(inadmissible) : std::nullopt;
}

void name_claimant(const AdmissionContext& context, cache::Inadmissibility& inadmissible) {
  const cache::QuotaTree& quota = context.queues.quota();
  const Name& queue = context.entry.accounting.cluster_queue;
  for (const auto& [key, needed] : inadmissible.shortfalls) {
    const cache::Account* account = quota.account(queue, key);
    if (account == nullptr || account->available() < needed) continue;
    if (const cache::WorkloadInfo* preemptor = claimant_of(key, *quota.root_of(queue), context.queues)) {
      inadmissible.hold_owner = preemptor->workload->meta.key;
      inadmissible.remark = fmt::format("The rest is kept for Workload {}, which waits for its victims to stop",
                                        inadmissible.hold_owner->string());
      return;
    }
  }
}

void report_overdue_victims(const AdmissionContext& context, cache::NodeState& nodes) {
  const Duration patience = context.config.scheduler.replan_timeout;
  std::vector<api::ObjectKey>& told = context.entry.nomination->given_up;
  for (const cache::PodPlacement& placement : LeavingPods(context.queues, nodes, context.now, patience).overdue) {
    const api::ObjectKey& pod = placement.pod->meta.key;
    if (std::ranges::count(told, pod) > 0 || !is_in_the_way(placement, context, nodes.cluster())) continue;
    told.push_back(pod);
    context.queues.warn(
        {context.entry.workload->meta.key, "VictimNotStopping",
         fmt::format("Pod {} is still on node {}, {} after it should have stopped. Looking for other victims",
                     pod.string(), nodes.cluster()[placement.node].name.str(), format_duration(patience))});
  }
}

void release_abandoned_room(cache::QueueState& queues, cache::NodeState& nodes) {
  for (const cache::Nominee& nominee : queues.take_abandoned()) nodes.nominate(nominee.pod, nullptr);
}

}  // namespace berth::scheduler
