#include "scheduler/preemption/candidates.h"

#include <algorithm>
#include <tuple>

#include "scheduler/preemption/disruption_budgets.h"

namespace berth::scheduler {
namespace {

using cache::QuotaNode;
using cache::WorkloadEntry;
using Tenure = cache::Filing::Tenure;

// Calls `visit` with each tenant below `node` that the applicant's policy allows it to evict, and its queue.
template <typename Enter, typename Visit>
void for_each_permitted(const Applicant& applicant, const QuotaNode& node, Enter enter, Visit visit) {
  for (const QuotaNode* child : node.children) for_each_permitted(applicant, *child, enter, visit);
  if (node.is_cohort) return;
  const cache::Filing& own = applicant.entry.filing;
  const api::PreemptionPolicy& policy = applicant.queue().spec.preemption;
  const bool at_home = node.name == own.cluster_queue;
  if (!at_home && !enter(node)) return;
  const cache::QueueState::Tenants& tenants = applicant.queues.tenants(node.name);
  for (auto tenant = tenants.rbegin(); tenant != tenants.rend(); ++tenant) {
    if (!cache::may_evict(at_home ? policy.within_queue : policy.reclaim, own.rank, tenant->first)) return;
    visit(*tenant->second, node);
  }
}

const QuotaNode& root_of(const Applicant& applicant) {
  return *applicant.queues.outlook().root_of(applicant.entry.filing.cluster_queue);
}

void mark_budget_breakers(std::vector<Candidate>& candidates, const cache::NodeState& pods) {
  const auto has_budgets = [&](const Candidate& candidate) {
    return !pods.catalog().all<api::PodDisruptionBudget>(candidate.entry->workload->meta.key.ns).empty();
  };
  const auto guarded = std::ranges::partition(candidates, std::not_fn(has_budgets));
  std::ranges::sort(guarded, std::less{});
  DisruptionBudgets budgets(pods.catalog());
  for (Candidate& candidate : guarded) {
    for (const auto& [pod, node] : pods.rooms().footings_of(candidate.entry->workload->meta.key))
      candidate.breaks_budget |= !pod->is_template() && !pod->meta.deleted && budgets.spend(*pod);
  }
}

}  // namespace

std::optional<Time> safe_until(const WorkloadEntry& entry, const cache::QueueCatalog& catalog, Time now) {
  const api::ClusterQueue* queue = catalog.cluster_queues.named(entry.filing.cluster_queue);
  if (queue == nullptr || queue->spec.min_runtime == Duration{}) return std::nullopt;
  if (entry.assumed && queue->spec.checks.empty()) return now + queue->spec.min_runtime;
  const api::Condition* admitted = entry.workload->status.conditions.if_true(api::condition::admitted);
  return admitted == nullptr ? std::nullopt : std::optional(admitted->since + queue->spec.min_runtime);
}

bool Contest::includes(const api::FlavorResource& key) const {
  return std::ranges::count(quotas, key) > 0 || std::ranges::count(resources, key.resource) > 0;
}

bool Contest::is_borrowed_by(const QuotaNode& node) const {
  return std::ranges::any_of(node.accounts,
                             [&](const auto& entry) { return entry.second.borrowed() > 0 && includes(entry.first); });
}

// A claim goes before a holder, since nothing has started on it.
bool Candidate::operator<(const Candidate& other) const {
  const auto order = [](const Candidate& candidate) {
    const cache::Rank& rank = candidate.entry->filing.rank;
    return std::tuple(candidate.turn, !candidate.entry->claim, candidate.at_home, -candidate.past_usage, rank.priority,
                      candidate.breaks_budget, -candidate.reserved.time_since_epoch(), rank.uid.str());
  };
  return order(*this) < order(other);
}

Candidates candidates_for(const Applicant& applicant, const Contest& contest) {
  const cache::QueueState& queues = applicant.queues;
  Candidates found;
  const auto lends_victims = [&](const QuotaNode& node) {
    return contest.is_borrowed_by(node) && queues.activity(node.name)->active;
  };
  for_each_permitted(
      applicant, root_of(applicant), lends_victims, [&](const WorkloadEntry& entry, const QuotaNode& node) {
        const bool at_home = node.name == applicant.entry.filing.cluster_queue;
        const auto is_contested = [&](const auto& charge) { return contest.includes(charge.first); };
        if (entry.filing.tenure == Tenure::Leaving) return;
        if (!(at_home && contest.for_room) && std::ranges::none_of(entry.filing.usage, is_contested)) return;
        if (std::ranges::count(queues.history().spared_by(applicant.entry, contest.within_quota && !at_home),
                               entry.filing.rank.uid) > 0) {
          found.spared = &entry;
          return;
        }

        const api::ClusterQueue& queue = *queues.catalog().cluster_queues.named(node.name);
        if (const auto until = safe_until(entry, queues.catalog(), applicant.now); until && *until > applicant.now) {
          found.protected_until = std::min(*until, found.protected_until.value_or(*until));
          return;
        }
        const api::Condition* reserved = entry.workload->status.conditions.if_true(api::condition::quota_reserved);
        found.all.push_back({.entry = &entry,
                             .queue = &node,
                             .at_home = at_home,
                             .past_usage = queue.spec.by_usage ? queues.past_usage(entry.filing.local_queue) : 0,
                             .reserved = reserved == nullptr ? applicant.now : reserved->since});
      });
  if (applicant.pods != nullptr) mark_budget_breakers(found.all, *applicant.pods);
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

bool may_succeed_a_leaver(const Applicant& applicant) {
  bool found = false;
  for_each_permitted(
      applicant, root_of(applicant), [](const cache::QuotaNode& /*node*/) { return true; },
      [&](const cache::WorkloadEntry& entry, const cache::QuotaNode& /*node*/) {
        found |= entry.filing.tenure == cache::Filing::Tenure::Leaving;
      });
  return found;
}

}  // namespace berth::scheduler
