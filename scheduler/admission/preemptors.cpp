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

using cache::Change;

std::string path_of(const Name& queue, const cache::QueueState& queues) {
  std::string path;
  for (const cache::QuotaNode* node : queues.outlook().queue(queue)->path())
    path += fmt::format("/{}", node->name.str());
  return path;
}

// No pod outranks them.
std::vector<cache::Nominee> nominees_for(const Applicant& applicant, const Assignment& assignment,
                                         const cache::NodeState& nodes) {
  const api::Workload& workload = *applicant.entry.workload;
  std::vector<cache::Nominee> nominees;
  for (auto& [pod, node] :
       stand_ins(nodes, pods_to_place(workload, assignment.admission, applicant.queues), assignment.plan)) {
    pod->priority = std::numeric_limits<std::int32_t>::max();
    nominees.push_back({std::move(pod), nodes.cluster()[node].name});
  }
  return nominees;
}

// A restart forgets the claim, and a victim's quota is free long before its pods are gone.
bool waits_for_its_own_victims(const Applicant& applicant, const cache::Plan& plan, const cache::Cluster& cluster) {
  const auto is_its_victim = [&](const api::PodPtr& pod) {
    if (!pod->meta.deleted) return false;
    const cache::WorkloadEntry* owner = applicant.queues.find({pod->meta.key.ns, pod->workload});
    return owner == nullptr ? pod->preempted
                            : api::preemptor_uid(*owner->workload) == applicant.entry.workload->meta.uid;
  };
  return std::ranges::any_of(plan.pod_sets, [&](const cache::Plan::PodSet& set) {
    return std::ranges::any_of(
        set.nodes, [&](const Name& node) { return std::ranges::any_of(cluster.find(node)->pods, is_its_victim); });
  });
}

std::string describe_wait(const cache::Claim* claim) {
  if (claim != nullptr && claim->victims > 0)
    return fmt::format("Pending the preemption of {} workload(s)", claim->victims);
  if (claim != nullptr && claim->displaced > 0)
    return fmt::format("Pending the preemption of {} pod(s) of lower priority", claim->displaced);
  return "Pending the end of work that is already stopping";
}

// On one of its nodes, or with quota that it may be waiting for.
bool is_in_the_way(const cache::Footing& footing, const Applicant& applicant, const cache::Cluster& cluster) {
  if (std::ranges::count(applicant.entry.claim->nominees, cluster[footing.node].name, &cache::Nominee::node) > 0)
    return true;
  const cache::WorkloadEntry* owner = applicant.queues.find({footing.pod->meta.key.ns, footing.pod->workload});
  const cache::QuotaTree& quota = applicant.queues.quota();
  return owner != nullptr && owner->filing.tenure == cache::Filing::Tenure::Leaving &&
         quota.root_of(owner->filing.cluster_queue) == quota.root_of(applicant.entry.filing.cluster_queue);
}

// Returns how many of them were running, or about to.
std::int32_t evict(const Applicant& applicant, const std::vector<Victim>& victims, const std::vector<Name>& causes,
                   cache::NodeState& nodes) {
  cache::QueueState& queues = applicant.queues;
  std::int32_t holders = 0;
  for (const auto& [victim, reason] : victims) {
    const api::ObjectKey& key = victim->workload->meta.key;
    if (victim->filing.holds_quota()) ++holders;
    queues.preempt(key,
                   {.reason = reason,
                    .preemptor = applicant.entry.workload,
                    .preemptor_path = path_of(applicant.entry.filing.cluster_queue, queues),
                    .victim_path = path_of(victim->filing.cluster_queue, queues)},
                   causes, applicant.now);
    settle_room(key, queues, nodes, applicant.now);
  }
  release_abandoned_room(queues, nodes);
  return holders;
}

// Whether anything is to be kept for it. New victims are a gain, and waiting for the earlier ones may lapse.
bool is_worth_a_claim(const Applicant& applicant, const Assignment& assignment, const cache::Cluster& cluster,
                      cache::Blocker& blocker) {
  const cache::WorkloadEntry& entry = applicant.entry;
  cache::HoldTimer& timer = applicant.queues.hold_timer(entry.workload->meta.key);
  if (assignment.evicts()) {
    timer.stop();
  } else if (!entry.claim && !may_succeed_a_leaver(applicant) &&
             !waits_for_its_own_victims(applicant, assignment.plan, cluster)) {
    return false;
  }
  const Duration timeout = applicant.config.scheduler.hold_timeout;
  const cache::Usage request = cache::usage_of(*entry.workload, assignment.admission);
  const bool stands = timer.note({.quota = quota_lacking(entry.filing.cluster_queue, request, applicant.queues)},
                                 applicant.now, timeout);
  blocker.retry_by(timer.next_turn(applicant.now, timeout));
  if (!stands) blocker.remark = describe_lapse(applicant);
  return stands;
}

// Null unless a ClusterQueue below `node` has one whose claim includes that quota.
const cache::WorkloadEntry* claimant_of(const api::FlavorResource& key, const cache::QuotaNode& node,
                                        const cache::QueueState& queues) {
  for (const cache::QuotaNode* child : node.children) {
    if (const cache::WorkloadEntry* claimant = claimant_of(key, *child, queues)) return claimant;
  }
  if (node.is_cohort) return nullptr;
  for (const cache::WorkloadEntry* claimant : queues.claimants(node.name)) {
    if (std::ranges::count(claimant->filing.usage, key, &cache::Usage::value_type::first) > 0) return claimant;
  }
  return nullptr;
}

}  // namespace

ClaimSetAside::ClaimSetAside(const Applicant& applicant, cache::NodeState& nodes)
    : claim_(applicant.entry.claim.get()), cluster_(nodes.cluster()), trial_(applicant.queues.outlook()) {
  if (claim_ == nullptr) return;
  trial_.release(applicant.entry.filing.cluster_queue, applicant.entry.filing.usage);
  unseat_nominees(*claim_, cluster_);
}

ClaimSetAside::~ClaimSetAside() {
  if (claim_ != nullptr) seat_nominees(*claim_, cluster_);
}

cache::Blocker preempt_and_claim(const Applicant& applicant, Finding finding, cache::NodeState& nodes,
                                 std::vector<PodEviction>& evictions) {
  const cache::WorkloadEntry& entry = applicant.entry;
  Assignment& assignment = finding.assignment.value();
  cache::Blocker blocker = std::move(finding.blocker);
  blocker.remark = {};
  blocker.owner.reset();
  if (is_worth_a_claim(applicant, assignment, nodes.cluster(), blocker)) {
    const std::vector<Name> causes = applicant.queues.history().causes_through(entry);
    if (assignment.evicts()) applicant.queues.note_round(entry.workload->meta.key, applicant.now);
    cache::Claim claim = entry.claim ? *entry.claim : cache::Claim{};
    claim.victims += evict(applicant, assignment.victims.value(), causes, nodes);
    claim.displaced += static_cast<std::int32_t>(assignment.displaced.size());
    displace(nodes, assignment.displaced, api::ref_of(*entry.workload), causes, evictions);
    // Moving the nominees wakes nobody, or two preemptors could wake each other for ever.
    unseat_nominees(claim, nodes.cluster());
    claim.nominees = nominees_for(applicant, assignment, nodes);
    claim.admission = std::move(assignment.admission);
    applicant.queues.claim(entry.workload->meta.key, std::move(claim));
    seat_nominees(*entry.claim, nodes.cluster());
  } else if (entry.claim) {
    applicant.queues.drop_claim(entry.workload->meta.key);
    release_abandoned_room(applicant.queues, nodes);
  }

  blocker.any_easing = true;
  blocker.lacks_room &= !entry.claim;
  if (!assignment.plan.pod_sets.empty()) {
    blocker.node_changes |= Change::Node | Change::RoomFreed | Change::Regrouped;
    // By then each victim shows whether it is stopping.
    blocker.retry_by(applicant.now + applicant.config.scheduler.replan_timeout + std::chrono::seconds{1});
  }
  blocker.wait = blocker.wait.and_that(describe_wait(entry.claim.get()));
  return blocker;
}

// A claimant's victims, and those ahead of it only by age or past usage, must not get what was freed for it.
void yield_claims_to(const Applicant& head, cache::NodeState& nodes) {
  cache::QueueState& queues = head.queues;
  const cache::Filing& filing = head.entry.filing;
  for (const cache::WorkloadEntry* claimant : queues.claimants(filing.cluster_queue)) {
    if (head.entry.claim || claimant->filing.rank.priority >= filing.rank.priority) continue;
    const auto could_start = [&] {
      const ClaimSetAside aside({*claimant, queues, head.config, head.now}, nodes);
      return assign(head, needs_nodes(head) ? &nodes : nullptr).assignment.has_value();
    };
    if (could_start()) queues.drop_claim(claimant->workload->meta.key);
  }
}

std::optional<cache::Blocker> wait_for_preemptor(const Applicant& victim, cache::NodeState& nodes) {
  const cache::EvictionRecord* record = victim.entry.evictions.get();
  if (record == nullptr || needs_nodes(victim)) return std::nullopt;
  const cache::WorkloadEntry* preemptor = victim.queues.find(record->preemptor);
  if (preemptor == nullptr) return std::nullopt;
  cache::Blocker blocker{.wait = {api::reason::pending, fmt::format("The room that it left is kept for Workload {}",
                                                                    record->preemptor.string())},
                         .node_changes = Change::PodAdded | Change::RoomFreed,
                         .any_easing = true};
  if (preemptor->claim && !preemptor->claim->nominees.empty()) return blocker;

  const cache::Gang* gang = nodes.rooms().find(record->preemptor);
  if (gang == nullptr || std::ranges::all_of(gang->sets, [](const auto& set) { return set.places.empty(); }))
    return std::nullopt;
  // The preemptor's pods may never come.
  blocker.retry_at = gang->reserved_at + victim.config.scheduler.replan_timeout;
  return blocker.retry_at > victim.now ? std::optional(blocker) : std::nullopt;
}

void name_claimant(const Applicant& applicant, cache::Blocker& blocker) {
  const cache::QuotaTree& quota = applicant.queues.quota();
  const Name& queue = applicant.entry.filing.cluster_queue;
  for (const auto& [key, needed] : blocker.shortfalls) {
    const cache::Account* account = quota.account(queue, key);
    if (account == nullptr || account->available() < needed) continue;
    if (const cache::WorkloadEntry* claimant = claimant_of(key, *quota.root_of(queue), applicant.queues)) {
      blocker.owner = claimant->workload->meta.key;
      blocker.remark =
          fmt::format("The rest is kept for Workload {}, which waits for its victims to stop", blocker.owner->string());
      return;
    }
  }
}

void report_overdue_victims(const Applicant& applicant, cache::NodeState& nodes) {
  const Duration patience = applicant.config.scheduler.replan_timeout;
  std::vector<api::ObjectKey>& told = applicant.entry.claim->given_up;
  for (const cache::Footing& footing : Leavers(applicant.queues, nodes, applicant.now, patience).overdue) {
    const api::ObjectKey& pod = footing.pod->meta.key;
    if (std::ranges::count(told, pod) > 0 || !is_in_the_way(footing, applicant, nodes.cluster())) continue;
    told.push_back(pod);
    applicant.queues.warn(
        {applicant.entry.workload->meta.key, "VictimNotStopping",
         fmt::format("Pod {} is still on node {}, {} after it should have stopped. Looking for other victims",
                     pod.string(), nodes.cluster()[footing.node].name.str(), format_duration(patience))});
  }
}

void release_abandoned_room(cache::QueueState& queues, cache::NodeState& nodes) {
  for (const cache::Nominee& nominee : queues.take_abandoned()) nodes.nominate(nominee.pod, nullptr);
}

}  // namespace berth::scheduler
