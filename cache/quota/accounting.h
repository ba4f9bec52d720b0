#pragma once

// Works out a Workload's Demand and Accounting from the Workload and the objects that govern it.

#include <optional>
#include <string>

#include "api/resources.h"
#include "cache/quota/catalog.h"
#include "cache/quota/workload_info.h"

namespace berth::cache {

// The parts of the Configuration that accounting depends on.
struct QueueRules {
  api::ResourceRules resources;
  Name scheduler_name = "berth";
  // Whether a Workload whose pods were not ready in time queues from its eviction, not from its creation.
  bool requeue_by_eviction_time = true;
  // As in QueueCatalog.
  bool has_priority_defaulting = true;
  // Empty while admission fair sharing is off.
  std::optional<api::UsageRules> past_usage;
};

// A queue's `Active` condition.
struct ActiveCondition {
  bool active = false;
  Name reason;
  Name message;

  bool operator==(const ActiveCondition&) const = default;
};

ActiveCondition active_condition_of(const api::ClusterQueue& queue, const QueueCatalog& catalog,
                                    const QuotaTree& quota);

// Whether Berth is to find nodes for the pod set's pods.
bool names_berth(const api::PodSet& pod_set, const QueueRules& rules);

// Whether some controller is going to make the Workload's pods, so that a dry run can stand in for it.
inline bool is_previewable(const api::Workload& workload) {
  return workload.has_pods_to_come() && (workload.group || workload.meta.controller);
}

// Why the API server would refuse the pods. For a preview that has a refusal.
Cause refusal_of(const Preview& preview);

// The template's resources, with the LimitRange defaults and RuntimeClass overhead that the API server will add.
api::PodResources real_resources(const api::PodTemplate& pod, const Name& ns, const QueueCatalog& catalog);

// Adds to `charged` what the claims of one such pod cost. Returns why they cannot be counted, or nothing.
std::string charge_claims(const api::Pod& pod, const Name& ns, const QueueCatalog& catalog, api::Resources& charged);
Demand demand_of(const api::Workload& workload, const QueueCatalog& catalog, const QueueRules& rules);

// Whether the Workload itself asks for quota, whatever the state of its queues.
bool seeks_quota(const api::Workload& workload);

// Whether the Workload has a time limit, or a pod set whose pods end by themselves.
bool may_end(const WorkloadInfo& entry);

inline bool is_opportunistic(const api::Workload& workload, const api::ClusterQueue* queue) {
  return workload.terms.opportunistic.value_or(queue != nullptr && queue->spec.terms.opportunistic);
}

// How long a pending Workload could run if that queue admitted it. Empty if it would have no time limit.
inline std::optional<Duration> time_left_in(const api::ClusterQueue& queue, const api::Workload& workload) {
  return workload.time_left(workload.limit_given_by(queue.spec.terms));
}

// When the Workload will have waited its queue's `max-wait`, if that has one. Time that it has run does not count.
std::optional<Time> overdue_at(const api::Workload& workload, const QueueOrder& order, const api::ClusterQueue& queue);

// The admitted usage, less that of the pods that are no longer needed.
Usage usage_of(const api::Workload& workload, const api::Admission& admission);

// For a Workload with a stored or assumed admission.
Accounting account_reserving(const WorkloadInfo& entry, const QueueCatalog& catalog, const QueueRules& rules);

// For a Workload without an admission, whose `demand` is set. `condition` is null if its ClusterQueue is missing.
Accounting account_pending(const WorkloadInfo& entry, const QueueCatalog& catalog, const ActiveCondition* condition,
                           const QueueRules& rules, Time now);

}  // namespace berth::cache
