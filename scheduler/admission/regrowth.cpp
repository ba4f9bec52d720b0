#include "scheduler/admission/regrowth.h"

#include <algorithm>
#include <memory>

#include "scheduler/gangs/planned_pods.h"
#include "scheduler/pods/gang_repair.h"

namespace berth::scheduler {
namespace {

bool may_regrow(const cache::WorkloadInfo& entry, const cache::QueueState& queues) {
  const cache::Accounting& accounting = entry.accounting;
  const cache::ActiveCondition* cluster_queue = queues.active_condition(accounting.cluster_queue);
  const api::LocalQueue* local_queue = queues.catalog().local_queues.find(accounting.local_queue);
  return !entry.resized && entry.workload->pod_sets.size() == 1 &&
         accounting.phase == cache::Accounting::Phase::Admitted &&
         accounting.usage_state == cache::Accounting::UsageState::Active && cluster_queue != nullptr &&
         cluster_queue->active && local_queue != nullptr && local_queue->spec.stop_policy == api::StopPolicy::None;
}

cache::Ptr<api::Workload> needing(std::int32_t pods, api::Workload workload) {
  const api::PodSet& pod_set = workload.pod_sets.front();
  workload.status.reclaimable = {};
  if (pods < pod_set.count) workload.status.reclaimable[pod_set.name] = pod_set.count - pods;
  return std::make_shared<const api::Workload>(std::move(workload));
}

bool has_quota_for(const api::Workload& regrown, const cache::WorkloadInfo& entry, const cache::QuotaCache& quota) {
  cache::QueueCounts::Totals growth;
  for (const auto& [key, amount] : cache::usage_of(regrown, *entry.admission())) growth[key] += amount;
  for (const auto& [key, amount] : entry.accounting.usage) growth[key] -= amount;
  return std::ranges::all_of(growth, [&](const auto& each) {
    return each.second <= quota.of(entry.accounting.cluster_queue).available(each.first);
  });
}

// Leaves the gang at its new size, or else at its old one.
bool hold_room_for(const api::Workload& regrown, const SchedulingContext& context, PodPass& pass) {
  cache::Gang* gang = context.nodes.gangs().find(regrown.meta.key);
  if (gang == nullptr || gang->lacks_room()) return false;
  if (!gang->placed) return true;
  context.nodes.open_gang(gang_spec_of(*context.queues.find(regrown.meta.key), regrown, context.queues, context.now));
  if (GangRepair(pass).complete(*gang)) return true;
  sync_placeholders(regrown.meta.key, context.queues, context.nodes, context.now);
  return false;
}

}  // namespace

void regrow_workloads(const SchedulingContext& context, PodPass& pass) {
  for (const auto& [key, pods] : context.queues.take_regrowths()) {
    const cache::WorkloadInfo* entry = context.queues.find(key);
    if (entry == nullptr || !may_regrow(*entry, context.queues)) continue;
    if (pods <= entry->workload->needed(entry->workload->pod_sets.front())) continue;
    cache::Ptr<api::Workload> regrown = needing(pods, *entry->workload);
    if (has_quota_for(*regrown, *entry, context.queues.quota()) && hold_room_for(*regrown, context, pass))
      context.queues.assume_regrown(std::move(regrown));
  }
}

}  // namespace berth::scheduler
