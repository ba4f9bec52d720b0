#include "scheduler/preemption/disturbance.h"

#include <algorithm>
#include <tuple>

namespace berth::scheduler {

using cache::WorkloadInfo;

std::optional<Time> safe_until(const WorkloadInfo& entry, const cache::QueueCatalog& catalog, Time now) {
  const api::ClusterQueue* queue = catalog.cluster_queues.named(entry.accounting.cluster_queue);
  if (queue == nullptr || queue->spec.min_runtime == Duration{}) return std::nullopt;
  if (entry.assumed && queue->spec.checks.empty()) return now + queue->spec.min_runtime;
  const api::Condition* admitted = entry.workload->status.conditions.if_true(api::condition::admitted);
  if (admitted != nullptr) return admitted->since + queue->spec.min_runtime;
  // Once its checks are ready, the write that admits it may be on its way.
  const auto is_ready = [](const api::CheckState& check) { return check.state == api::CheckState::State::Ready; };
  const auto& checks = entry.workload->status.checks;
  const bool is_due = !checks.empty() && std::ranges::all_of(checks, is_ready);
  return is_due ? std::optional(now + queue->spec.min_runtime) : std::nullopt;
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

}  // namespace berth::scheduler
