#include "scheduler/lifecycle/queue_status.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace berth::scheduler {
namespace {

using api::FlavorResource;
using api::FlavorUsage;
using api::Total;
using cache::Activity;
using cache::QueueTally;

// How much of what is reserved is borrowed.
using Borrowed = std::function<Total(const FlavorResource&)>;

Total borrowed_by(const cache::Account* account) {
  return account == nullptr || account->parent == nullptr ? 0 : std::max<Total>(0, account->usage - account->subtree);
}

Total total_in(const QueueTally::Totals& totals, const FlavorResource& key) {
  const auto found = totals.find(key);
  return found == totals.end() ? 0 : found->second;
}

// Adds rows of zero: flavors in the order of their first mention, and resources by name.
void add_rows(std::vector<FlavorUsage>& rows, const std::vector<api::ResourceGroup>& groups) {
  for (const api::ResourceGroup& group : groups) {
    for (const api::FlavorQuota& flavor : group.flavors) {
      auto row = std::ranges::find(rows, flavor.flavor, &FlavorUsage::flavor);
      if (row == rows.end()) row = rows.insert(row, {.flavor = flavor.flavor});
      for (const api::ResourceQuota& quota : flavor.resources) {
        const auto place = std::ranges::lower_bound(row->resources, quota.resource, {}, &api::ResourceUsage::resource);
        if (place == row->resources.end() || place->resource != quota.resource)
          row->resources.insert(place, {quota.resource});
      }
    }
  }
}

// Workloads that are not yet admitted count as the last to have borrowed.
std::vector<FlavorUsage> filled(std::vector<FlavorUsage> rows, const QueueTally::Totals& totals,
                                const QueueTally& tally, const Borrowed& borrowed) {
  for (FlavorUsage& flavor : rows) {
    for (api::ResourceUsage& row : flavor.resources) {
      const FlavorResource key{flavor.flavor, row.resource};
      const Total total = total_in(totals, key);
      row.total = api::saturate(total);
      row.borrowed = api::saturate(std::max<Total>(0, borrowed(key) - (total_in(tally.reservation, key) - total)));
    }
  }
  return rows;
}

template <typename Queue>
api::QueueStatus compose(const Queue& queue, const Activity& activity, const QueueTally& tally,
                         const std::vector<FlavorUsage>& rows, const Borrowed& borrowed, api::Time now) {
  api::QueueStatus status{.conditions = queue.status.conditions,
                          .pending = tally.pending,
                          .reserving = tally.reserving,
                          .admitted = tally.admitted,
                          .reservation = filled(rows, tally.reservation, tally, borrowed),
                          .usage = filled(rows, tally.usage, tally, borrowed)};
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

Activity activity_of(const api::LocalQueue& queue, const Activity* cluster_queue) {
  constexpr std::string_view cannot = "Can't submit new workloads to clusterQueue";
  if (queue.spec.stop_policy != api::StopPolicy::None) return {false, "Stopped", "LocalQueue is stopped"};
  if (cluster_queue == nullptr) return {false, "ClusterQueueDoesNotExist", cannot};
  if (!cluster_queue->active) return {false, "ClusterQueueIsInactive", cannot};
  return {true, "Ready", "Can submit new workloads to localQueue"};
}

void add_to(QueueTally& sum, const QueueTally& part) {
  sum.pending += part.pending;
  sum.reserving += part.reserving;
  sum.admitted += part.admitted;
  for (const auto& [key, total] : part.reservation) sum.reservation[key] += total;
  for (const auto& [key, total] : part.usage) sum.usage[key] += total;
}

}  // namespace

api::QueueStatus status_of(const api::ClusterQueue& queue, const cache::QueueState& queues, api::Time now) {
  const api::Name& name = queue.meta.key.name;
  std::vector<FlavorUsage> rows;
  add_rows(rows, queue.spec.groups);
  const auto borrowed = [&](const FlavorResource& key) { return borrowed_by(queues.quota().account(name, key)); };
  return compose(queue, *queues.activity(name), queues.cluster_tally(name), rows, borrowed, now);
}

api::QueueStatus status_of(const api::LocalQueue& queue, const cache::QueueState& queues, api::Time now) {
  std::vector<FlavorUsage> rows;
  if (const api::ClusterQueue* target = queues.catalog().cluster_queues.named(queue.spec.cluster_queue)) {
    add_rows(rows, target->spec.groups);
  }
  return compose(
      queue, activity_of(queue, queues.activity(queue.spec.cluster_queue)), queues.local_tally(queue.meta.key), rows,
      [](const FlavorResource& /*key*/) { return Total{0}; }, now);
}

api::QueueStatus status_of(const api::Cohort& cohort, const cache::QueueState& queues, api::Time now) {
  const api::Name& name = cohort.meta.key.name;
  QueueTally tally;
  std::vector<FlavorUsage> rows;
  add_rows(rows, cohort.spec.groups);
  for (const auto& [key, queue] : queues.catalog().cluster_queues) {
    if (std::ranges::count(queues.quota().cohorts_above(key.name), name) == 0) continue;
    add_to(tally, queues.cluster_tally(key.name));
    add_rows(rows, queue->spec.groups);
  }
  std::ranges::sort(rows, {}, &FlavorUsage::flavor);
  const Activity activity =
      queues.quota().leads_into_cycle(name)
          ? Activity{false, "CohortCycle", "There is a cycle among its parents, so no ClusterQueue below it admits"}
          : Activity{true, "Ready", "Its members can share quota"};
  const auto borrowed = [&](const FlavorResource& key) {
    return borrowed_by(queues.quota().cohort_account(name, key));
  };
  return compose(cohort, activity, tally, rows, borrowed, now);
}

std::string describe_unsupported(const std::vector<std::string>& sentences) {
  return fmt::format("{}", fmt::join(sentences, "; "));
}

}  // namespace berth::scheduler
