#include "scheduler/preemption/candidates.h"

#include <algorithm>
#include <tuple>

namespace berth::scheduler {
namespace {

using cache::QuotaNode;
using cache::WorkloadInfo;
using UsageState = cache::Accounting::UsageState;

// Calls `visit` with each Workload below `node` that the preemptor's policy allows it to evict, and with its queue.
template <typename Enter, typename Visit>
void for_each_permitted(const AdmissionContext& context, const QuotaNode& node, Enter enter, Visit visit) {
  for (const QuotaNode* child : node.children) for_each_permitted(context, *child, enter, visit);
  if (node.is_cohort) return;
  const cache::Accounting& own = context.entry.accounting;
  const api::PreemptionPolicy& policy = context.queue().spec.preemption;
  const bool same_queue = node.name == own.cluster_queue;
  if (!same_queue && !enter(node)) return;
  const cache::QuotaCache::WorkloadsInOrder& reserving = context.queues.quota().reserving(node.name);
  for (auto each = reserving.rbegin(); each != reserving.rend(); ++each) {
    if (!cache::may_evict(same_queue ? policy.within_queue : policy.reclaim, own.order, each->first)) return;
    visit(*each->second, node);
  }
}

const QuotaNode& root_of(const AdmissionContext& context) {
  return *context.queues.quota().projected().root_of(context.entry.accounting.cluster_queue);
}

void mark_budget_breakers(std::vector<Candidate>& candidates, const cache::NodeState& pods) {
  const auto has_budgets = [&](const Candidate& candidate) {
    return !pods.catalog().all<api::PodDisruptionBudget>(candidate.entry->workload->meta.key.ns).empty();
  };
  const auto guarded = std::ranges::partition(candidates, std::not_fn(has_budgets));
  std::ranges::sort(guarded, std::less{});
  DisruptionBudgets budgets(pods.catalog());
  for (Candidate& candidate : guarded) candidate.breaks_budget = spend_on(*candidate.entry, budgets, pods);
}

}  // namespace

std::optional<Time> safe_until(const WorkloadInfo& entry, const cache::QueueCatalog& catalog, Time now) {
  const api::ClusterQueue* queue = catalog.cluster_queues.named(entry.accounting.cluster_queue);
  if (queue == nullptr || queue->spec.min_runtime == Duration{}) return std::nullopt;
  if (entry.assumed && queue->spec.checks.empty()) return now + queue->spec.min_runtime;
  const api::Condition* admitted = entry.workload->status.conditions.if_true(api::condition::admitted);
  return admitted == nullptr ? std::nullopt : std::optional(admitted->since + queue->spec.min_runtime);
}

bool spend_on(const WorkloadInfo& entry, DisruptionBudgets& budgets, const cache::NodeState& nodes) {
  return !nodes.catalog().all<api::PodDisruptionBudget>(entry.key().ns).empty() &&
         budgets.spend_all(nodes.gangs().placements_of(entry.gang()));
}

bool may_disturb(const WorkloadInfo& entry, const AdmissionContext& context, cache::RequeueHints& hints) {
  if (const auto until = safe_until(entry, context.queues.catalog(), context.now); until > context.now) {
    hints.retry_by(*until);
    return false;
  }
  DisruptionBudgets budgets(context.nodes.catalog());
  if (spend_on(entry, budgets, context.nodes)) {
    // A budget's change raises no cluster event.
    hints.retry_by(context.now + context.config.scheduler.replan_timeout);
    return false;
  }
  return std::ranges::count(context.queues.history().spared_by(context.entry, false), entry.accounting.order.uid) == 0;
}

double work_lost_by(const WorkloadInfo& entry, const SchedulingContext& context) {
  const cache::QueueCounts::Totals& all =
      context.queues.quota().cluster_queue_counts(entry.accounting.cluster_queue).reservation;
  double share = 0;
  for (const auto& [key, amount] : entry.accounting.usage) {
    if (amount > 0) share = std::max(share, static_cast<double>(amount) / static_cast<double>(all.at(key)));
  }
  return share * in_seconds(context.now - entry.accounting.started.value_or(context.now));
}

void sort_by_work_lost(std::vector<const WorkloadInfo*>& workloads, const SchedulingContext& context) {
  std::vector<std::pair<double, const WorkloadInfo*>> losses;
  losses.reserve(workloads.size());
  for (const WorkloadInfo* entry : workloads) losses.emplace_back(work_lost_by(*entry, context), entry);
  std::ranges::sort(losses, {}, [](const auto& each) { return std::tie(each.first, each.second->accounting.order); });
  std::ranges::transform(losses, workloads.begin(), [](const auto& each) { return each.second; });
}

bool ContendedResources::includes(const api::FlavorResource& key) const {
  return std::ranges::count(quotas, key) > 0 || std::ranges::count(resources, key.resource) > 0;
}

bool ContendedResources::is_borrowed_by(const QuotaNode& node) const {
  return std::ranges::any_of(node.accounts,
                             [&](const auto& entry) { return entry.second.borrowed() > 0 && includes(entry.first); });
}

// A nominated Workload is evicted before one that holds quota, since it has not started anything.
bool Candidate::operator<(const Candidate& other) const {
  const auto order = [](const Candidate& candidate) {
    const cache::QueueOrder& position = candidate.entry->accounting.order;
    return std::tuple(candidate.turn, !candidate.entry->nomination, candidate.same_queue, -candidate.past_usage,
                      position.priority, !candidate.may_shrink, candidate.breaks_budget,
                      -candidate.reserved.time_since_epoch(), position.uid.str());
  };
  return order(*this) < order(other);
}

Candidates candidates_for(const AdmissionContext& context, const ContendedResources& contended) {
  const cache::QueueState& queues = context.queues;
  Candidates found;
  const auto lends_victims = [&](const QuotaNode& node) {
    return contended.is_borrowed_by(node) && queues.active_condition(node.name)->active;
  };
  for_each_permitted(context, root_of(context), lends_victims, [&](const WorkloadInfo& entry, const QuotaNode& node) {
    const bool same_queue = node.name == context.entry.accounting.cluster_queue;
    const auto is_contended = [&](const auto& charge) { return contended.includes(charge.first); };
    if (entry.accounting.usage_state == UsageState::Evicting) return;
    if (context.entry.growth && &entry == context.entry.growth->predecessor) return;
    if (!(same_queue && contended.for_room) && std::ranges::none_of(entry.accounting.usage, is_contended)) return;
    if (std::ranges::count(queues.history().spared_by(context.entry, contended.within_quota && !same_queue),
                           entry.accounting.order.uid) > 0) {
      found.spared = &entry;
      return;
    }

    const api::ClusterQueue& queue = *queues.catalog().cluster_queues.named(node.name);
    if (const auto until = safe_until(entry, queues.catalog(), context.now); until && *until > context.now) {
      found.protected_until = std::min(*until, found.protected_until.value_or(*until));
      return;
    }
    const api::Condition* reserved = entry.workload->status.conditions.if_true(api::condition::quota_reserved);
    found.all.push_back(
        {.entry = &entry,
         .queue = &node,
         .same_queue = same_queue,
         .past_usage = queue.spec.by_usage ? queues.fair_sharing().past_usage(entry.accounting.local_queue) : 0,
         .reserved = reserved == nullptr ? context.now : reserved->since});
  });
  if (context.is_decision) mark_budget_breakers(found.all, context.nodes);
  return found;
}

const QuotaNode& side_of(const QuotaNode& queue, const QuotaNode& other) {
  const auto is_above_other = [&](const QuotaNode* node) {
    const QuotaNode* above = other.parent;
    while (above != nullptr && above != node) above = above->parent;
    return above != nullptr;
  };
  const QuotaNode* side = &queue;
  while (!is_above_other(side->parent)) side = side->parent;
  return *side;
}

bool may_follow_an_eviction(const AdmissionContext& context) {
  bool found = false;
  for_each_permitted(
      context, root_of(context), [](const cache::QuotaNode& /*node*/) { return true; },
      [&](const cache::WorkloadInfo& entry, const cache::QuotaNode& /*node*/) {
        found |= entry.accounting.usage_state == cache::Accounting::UsageState::Evicting;
      });
  return found;
}

}  // namespace berth::scheduler
