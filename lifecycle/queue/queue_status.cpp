#include "lifecycle/queue/queue_status.h"

#include <fmt/format.h>

#include <algorithm>

#include "cache/quota/quota_tree.h"

namespace berth::lifecycle {
namespace {

using api::FlavorResource;
using api::FlavorUsage;
using api::Total;
using cache::ActiveCondition;
using cache::QueueCounts;

Total borrowed_at(const cache::QuotaNode* node, const FlavorResource& key) {
  const cache::Account* account = node == nullptr ? nullptr : node->find(key);
  return account == nullptr ? 0 : account->borrowed();
}

Total total_in(const QueueCounts::Totals& totals, const FlavorResource& key) {
  const auto found = totals.find(key);
  return found == totals.end() ? 0 : found->second;
}

// Adds rows of zero: flavors in the order of their first mention, and resources by name.
void add_rows(std::vector<FlavorUsage>& rows, const std::vector<api::ResourceGroup>& groups) {
  for (const api::ResourceGroup& group : groups) {
    for (const api::FlavorQuota& flavor : group.flavors) {
      auto row = std::ranges::find(rows, flavor.flavor, &FlavorUsage::flavor);
      if (row == rows.end()) row = rows.insert(row, {.flavor = flavor.flavor});
      for (const api::QuotaLimits& quota : flavor.resources) {
        const auto place = std::ranges::lower_bound(row->resources, quota.resource, {}, &api::ResourceUsage::resource);
        if (place == row->resources.end() || place->resource != quota.resource)
          row->resources.insert(place, {quota.resource});
      }
    }
  }
}

// Fills in `rows` from `totals`. Borrowing is attributed first to the Workloads that are not yet admitted.
std::vector<FlavorUsage> filled(std::vector<FlavorUsage> rows, const QueueCounts::Totals& totals,
                                const QueueCounts& tally, const cache::QuotaNode* node) {
  for (FlavorUsage& flavor : rows) {
    for (api::ResourceUsage& row : flavor.resources) {
      const FlavorResource key{flavor.flavor, row.resource};
      const Total total = total_in(totals, key);
      row.total = api::saturate(total);
      row.borrowed =
          api::saturate(std::max<Total>(0, borrowed_at(node, key) - (total_in(tally.reservation, key) - total)));
    }
  }
  return rows;
}

// A resource that the queue could have used is listed even if it has not.
void list_unused(api::Consumption& consumption, const std::vector<FlavorUsage>& rows) {
  for (const FlavorUsage& flavor : rows) {
    for (const api::ResourceUsage& row : flavor.resources) {
      if (!consumption.resources.contains(row.resource)) consumption.resources[row.resource] = {};
    }
  }
}

// `node` is null for a LocalQueue, which borrows nothing.
template <typename Queue>
api::QueueStatus compose(const Queue& queue, const ActiveCondition& activity, const QueueCounts& tally,
                         const std::vector<FlavorUsage>& rows, const cache::QuotaNode* node, Time now) {
  api::QueueStatus status{.conditions = queue.status.conditions,
                          .pending = tally.pending,
                          .reserving = tally.reserving,
                          .admitted = tally.admitted,
                          .reservation = filled(rows, tally.reservation, tally, node),
                          .usage = filled(rows, tally.usage, tally, node)};
  const api::Stamp stamp{now, queue.meta.generation};
  status.conditions.set(api::condition::active, activity.active, activity.reason, activity.message.str(), stamp);
  if (queue.unsupported.empty()) {
    status.conditions.erase(api::condition::unsupported);
  } else {
    status.conditions.set(api::condition::unsupported, true, "UnsupportedField",
                          describe_unsupported(queue.unsupported), stamp);
  }
  return status;
}

ActiveCondition active_condition_of(const api::LocalQueue& queue, const ActiveCondition* cluster_queue) {
  constexpr std::string_view cannot = "Can't submit new workloads to clusterQueue";
  if (queue.spec.stop_policy != api::StopPolicy::None) return {false, "Stopped", "LocalQueue is stopped"};
  if (cluster_queue == nullptr) return {false, "ClusterQueueDoesNotExist", cannot};
  if (!cluster_queue->active) return {false, "ClusterQueueIsInactive", cannot};
  return {true, "Ready", "Can submit new workloads to localQueue"};
}

// Adds up the ClusterQueues below `node`.
void add_up(const cache::QuotaNode& node, const cache::QueueState& queues, QueueCounts& sum,
            std::vector<FlavorUsage>& rows) {
  for (const cache::QuotaNode* child : node.children) add_up(*child, queues, sum, rows);
  if (node.is_cohort) return;
  add_rows(rows, queues.catalog().cluster_queues.named(node.name)->spec.groups);
  const QueueCounts& part = queues.quota().cluster_queue_counts(node.name);
  sum.pending += part.pending;
  sum.reserving += part.reserving;
  sum.admitted += part.admitted;
  for (const auto& [key, total] : part.reservation) sum.reservation[key] += total;
  for (const auto& [key, total] : part.usage) sum.usage[key] += total;
}

api::QueueStatus with_share(api::QueueStatus status, const cache::QuotaNode& node,
                            const config::Configuration& config) {
  if (config.fair_sharing) status.weighted_share = cache::share_of(node).rounded_up();
  return status;
}

}  // namespace

api::QueueStatus status_of(const api::ClusterQueue& queue, const cache::QueueState& queues,
                           const config::Configuration& config, Time now) {
  const Name& name = queue.meta.key.name;
  const cache::QuotaNode& node = *queues.quota().current().queue(name);
  std::vector<FlavorUsage> rows;
  add_rows(rows, queue.spec.groups);
  return with_share(
      compose(queue, *queues.active_condition(name), queues.quota().cluster_queue_counts(name), rows, &node, now), node,
      config);
}

api::QueueStatus status_of(const api::LocalQueue& queue, const cache::QueueState& queues,
                           const config::Configuration& config, Time now) {
  std::vector<FlavorUsage> rows;
  const api::ClusterQueue* target = queues.catalog().cluster_queues.named(queue.spec.cluster_queue);
  if (target != nullptr) add_rows(rows, target->spec.groups);
  api::QueueStatus status =
      compose(queue, active_condition_of(queue, queues.active_condition(queue.spec.cluster_queue)),
              queues.quota().local_queue_counts(queue.meta.key), rows, nullptr, now);
  // The quota of the LocalQueue's Workloads went with the ClusterQueue.
  if (target == nullptr) status.reserving = status.admitted = 0;
  // The stored usage history stays while the LocalQueue is not sampled, or a sample changes nothing.
  status.weighted_share = queue.status.weighted_share;
  status.consumption = queue.status.consumption;
  auto latest = queues.fair_sharing().consumption(queue.meta.key);
  if (latest && config.admission_fair_sharing.value().half_life > Duration{}) list_unused(*latest, rows);
  if (latest && (!status.consumption || status.consumption->resources != latest->resources)) {
    status.weighted_share = 0;
    status.consumption = std::move(latest);
  }
  return status;
}

api::QueueStatus status_of(const api::Cohort& cohort, const cache::QueueState& queues,
                           const config::Configuration& config, Time now) {
  const cache::QuotaNode& node = *queues.quota().current().cohort(cohort.meta.key.name);
  QueueCounts tally;
  std::vector<FlavorUsage> rows;
  add_rows(rows, cohort.spec.groups);
  add_up(node, queues, tally, rows);
  std::ranges::sort(rows, {}, &FlavorUsage::flavor);
  const ActiveCondition activity =
      node.cyclic ? ActiveCondition{false, "CohortCycle",
                                    "There is a cycle among its parents, so no ClusterQueue below it admits"}
                  : ActiveCondition{true, "Ready", "The cohort's members can share quota"};
  return with_share(compose(cohort, activity, tally, rows, &node, now), node, config);
}

std::string describe_unsupported(const std::vector<std::string>& sentences) {
  return fmt::format("{}", fmt::join(sentences, "; "));
}

}  // namespace berth::lifecycle
