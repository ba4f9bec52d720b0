#include "cache/quota/accounting.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cache/quota/equivalence.h"
#include "cache/quota/growth.h"

namespace berth::cache {
namespace {

using api::Workload;
using Phase = Accounting::Phase;

// Joins, for a message, the names for which `lacking` is true.
template <typename Test>
std::string list_where(const std::vector<Name>& names, Test lacking) {
  std::string list;
  for (const Name& name : names) {
    if (lacking(name)) list += fmt::format("{}{}", list.empty() ? "" : ",", name.str());
  }
  return list;
}

std::optional<std::string> problem_of(const api::PodSet& pod_set, const api::PodResources& resources,
                                      const Workload& workload, const QueueCatalog& catalog, const QueueRules& rules) {
  const api::PodTemplate& pod = *pod_set.pod_template;
  if (!pod.problem.empty()) return fmt::format("its template cannot be read: {}", pod.problem.str());
  if (names_berth(pod_set, rules) && !pod.runtime_class.empty() &&
      catalog.runtime_classes.named(pod.runtime_class) == nullptr) {
    return fmt::format("RuntimeClass {} doesn't exist", pod.runtime_class.str());
  }
  return api::refusal_of(resources, catalog.limit_ranges_in(workload.meta.key.ns));
}

void add_to(api::Resources& sum, const api::Resources& more) {
  for (const auto& [resource, amount] : more) sum[resource] = api::saturate(api::Total{sum.get(resource)} + amount);
}

QueueOrder queue_order_of(const Workload& workload, const QueueRules& rules) {
  QueueOrder order{workload.priority, workload.meta.created, workload.meta.uid};
  if (const api::Condition* evicted = workload.status.conditions.if_true(api::condition::evicted)) {
    const bool timed_out = evicted->reason == api::reason::pods_ready_timeout;
    if (evicted->reason == api::reason::admission_check || (timed_out && rules.requeue_by_eviction_time)) {
      order.timestamp = evicted->since;
    }
  }
  return order;
}

std::optional<Time> start_of(const WorkloadInfo& entry) {
  const api::Condition* admitted = entry.workload->status.conditions.if_true(api::condition::admitted);
  if (admitted != nullptr) return admitted->since;
  return entry.assumed ? entry.assumed_start : std::nullopt;
}

std::optional<Time> end_of(const WorkloadInfo& entry, const api::AdmissionTerms& terms) {
  const std::optional<Time> start = start_of(entry);
  const std::optional<Duration> left = entry.workload->time_left(terms.queue_time_limit);
  return start && left ? std::optional(*start + *left) : std::nullopt;
}

// Plain pods end for good when they are evicted.
bool is_movable(const Workload& workload, const api::ClusterQueue* queue) {
  return !workload.pods_precede() && workload.terms.movable.value_or(queue != nullptr && queue->spec.terms.movable);
}

bool is_being_moved(const WorkloadInfo& entry) {
  const Name reason = entry.preemption ? entry.preemption->reason : entry.workload->status.preemption_reason();
  return reason == api::preempted::moved && !entry.assumed && entry.workload->active && !entry.workload->meta.deleted;
}

Name made_way_for(const Workload& workload) {
  const Name reason = workload.status.preemption_reason();
  return reason == api::preempted::moved || reason == api::preempted::opportunistic ? api::preemptor_uid(workload)
                                                                                    : Name();
}

// A queue that only borrows has no quota to measure by, so there each doubling of size counts.
float dominant_share_of(const WorkloadInfo& entry, const api::ClusterQueue& queue) {
  NameMap<double> nominal;
  for (const api::ResourceGroup& group : queue.spec.groups) {
    for (const api::FlavorQuota& flavor : group.flavors) {
      for (const api::QuotaLimits& quota : flavor.resources)
        nominal[quota.resource] += static_cast<double>(quota.nominal);
    }
  }
  const Workload& workload = *entry.workload;
  double share = 0;
  for (const auto& [resource, quota] : nominal) {
    double asked = 0;
    for (std::size_t i = 0; i < workload.pod_sets.size(); ++i)
      asked +=
          static_cast<double>(entry.demand.value().per_pod[i].get(resource)) * entry.asks_for(workload.pod_sets[i]);
    if (quota > 0) share = std::max(share, asked / quota);
  }
  return static_cast<float>(share > 0 ? share : std::exp2(entry.likeness.size));
}

Accounting::Queued queue_up(const WorkloadInfo& entry, const QueueOrder& order, const api::ClusterQueue& queue,
                            Time now) {
  const std::optional<Time> due = overdue_at(*entry.workload, order, queue);
  if (due && *due <= now) return {.is_overdue = true};
  return {.overdue_at = due,
          .is_overdue_late = due && entry.workload->status.past_execution_seconds > 0,
          .share = queue.spec.terms.short_first ? dominant_share_of(entry, queue) : 0};
}

bool has_pod_set_that_is(api::Lifetime lifetime, const Workload& workload) {
  return std::ranges::any_of(workload.pod_sets,
                             [&](const api::PodSet& set) { return set.pod_template->pod.lifetime == lifetime; });
}

Usage surplus_of(const WorkloadInfo& entry) {
  if (!entry.shrinkage) return {};
  Usage surplus = usage_of(*entry.workload, *entry.admission());
  const Usage kept = usage_of(*entry.resized, *entry.admission());
  for (std::size_t i = 0; i < surplus.size(); ++i) surplus[i].second -= kept[i].second;
  return surplus;
}

// Whether an evicted Workload is not yet due, or not yet allowed, to requeue. The eviction's own message says why.
bool awaits_requeue(const api::WorkloadStatus& status) {
  return status.requeue_at || status.conditions.if_false(api::condition::requeued) != nullptr;
}

PendingReasonPtr own_obstacle(const WorkloadInfo& entry, const api::ClusterQueue& queue, const QueueCatalog& catalog) {
  const Workload& workload = *entry.workload;
  for (const auto state : {api::CheckState::State::Rejected, api::CheckState::State::Retry}) {
    if (const api::CheckState* check = workload.status.find_check(state))
      return reason_for({.kind = Cause::Kind::CheckNotReady, .subject = check->name, .detail = to_string(state)});
  }
  const auto& selector = queue.spec.namespace_selector;
  if (!selector || !catalog.namespace_matches(*selector, workload.meta.key.ns)) {
    return reason_for(
        {.kind = Cause::Kind::NamespaceNotSelected, .subject = queue.meta.key.name, .object = workload.meta.key.ns});
  }
  if (const auto own = workload.own_time_limit(), most = queue.spec.terms.max_time_limit; most && own > most) {
    return reason_for({.kind = Cause::Kind::TimeLimitTooLong,
                       .subject = queue.meta.key.name,
                       .object = format_duration(*most),
                       .detail = format_duration(own.value())});
  }
  if (const Growth* growth = entry.growth.get()) {
    const WorkloadInfo& predecessor = *growth->predecessor;
    if (!growth->may_proceed || predecessor.admission()->cluster_queue != queue.meta.key.name) {
      return reason_for({.kind = Cause::Kind::PredecessorNotRunning,
                         .subject = predecessor.key().name,
                         .object = queue.meta.key.name});
    }
  }
  if (!entry.refusal.empty()) return reason_for(quoted(entry.refusal));
  if (entry.demand->problem || !entry.preview || !entry.preview->is_refused()) return entry.demand->problem;
  return reason_for(refusal_of(*entry.preview));
}

}  // namespace

ActiveCondition active_condition_of(const api::ClusterQueue& queue, const QueueCatalog& catalog,
                                    const QuotaTree& quota) {
  ActiveCondition condition{.active = true, .reason = "Ready", .message = "Can admit new workloads"};
  std::string causes;
  const auto fault = [&](const char* reason, std::string_view cause, std::string_view names = {}) {
    if (condition.active) condition = {.reason = reason};
    causes += fmt::format("{}{}{}", causes.empty() ? "" : "; ", cause, names);
  };
  const auto fault_among = [&](const char* reason, std::string_view cause, const std::vector<Name>& names,
                               auto lacking) {
    if (const std::string list = list_where(names, lacking); !list.empty()) fault(reason, cause, list);
  };

  const std::vector<Name> flavors = queue.spec.flavors();
  std::vector<Name> checks;
  for (const api::CheckRule& rule : queue.spec.checks) checks.push_back(rule.check);
  std::vector<Name> topologies;
  for (const Name& name : flavors) {
    const api::ResourceFlavor* flavor = catalog.flavors.named(name);
    if (flavor != nullptr && !flavor->spec.topology.empty()) topologies.push_back(flavor->spec.topology);
  }

  if (queue.meta.deleted) fault("Terminating", "is being deleted");
  if (queue.spec.stop_policy != api::StopPolicy::None) fault("Stopped", "is stopped");
  fault_among("FlavorNotFound", "references missing ResourceFlavor(s): ", flavors,
              [&](const Name& name) { return catalog.flavors.named(name) == nullptr; });
  fault_among("AdmissionCheckNotFound", "references missing AdmissionCheck(s): ", checks,
              [&](const Name& name) { return catalog.checks.named(name) == nullptr; });
  fault_among("AdmissionCheckInactive", "references inactive AdmissionCheck(s): ", checks, [&](const Name& name) {
    const api::AdmissionCheck* check = catalog.checks.named(name);
    return check != nullptr && !check->spec.active;
  });
  fault_among("TopologyNotFound", "has a flavor that references missing Topology(s): ", topologies,
              [&](const Name& name) { return catalog.topologies.named(name) == nullptr; });
  if (quota.leads_into_cycle(queue.spec.cohort)) {
    fault("CohortCycle", "there is a cycle among the parents of its cohort ", queue.spec.cohort.str());
  }
  if (!condition.active) condition.message = fmt::format("Can't admit new workloads: {}.", causes);
  return condition;
}

bool names_berth(const api::PodSet& pod_set, const QueueRules& rules) {
  return pod_set.pod_template->pod.scheduler_name == rules.scheduler_name;
}

Cause refusal_of(const Preview& preview) {
  return {.kind = Cause::Kind::PodsRefused, .subject = preview.refused_pod_set, .detail = preview.refusal};
}

api::PodResources real_resources(const api::PodTemplate& pod, const Name& ns, const QueueCatalog& catalog) {
  return api::with_defaults(pod.resources, catalog.limit_ranges_in(ns),
                            catalog.runtime_classes.named(pod.runtime_class));
}

std::string charge_claims(const api::Pod& pod, const Name& ns, const QueueCatalog& catalog, api::Resources& charged) {
  for (const api::PodResourceClaim& claim : catalog.claims_to_come(pod, ns)) {
    if (claim.template_name.empty()) {
      return fmt::format(
          "ResourceClaim {} could be shared with pods outside the Workload: name a ResourceClaimTemplate instead",
          claim.claim.str());
    }
    if (!claim.spec) return fmt::format("ResourceClaimTemplate {} doesn't exist", claim.template_name.str());
    const DeviceCharges::Charge& charge = catalog.device_charges.of(claim.spec);
    if (!charge) return fmt::format("ResourceClaimTemplate {} {}", claim.template_name.str(), charge.error());
    add_to(charged, *charge);
  }
  return {};
}

Demand demand_of(const Workload& workload, const QueueCatalog& catalog, const QueueRules& rules) {
  Demand demand;
  for (const api::PodSet& pod_set : workload.pod_sets) {
    const api::PodResources resources = real_resources(*pod_set.pod_template, workload.meta.key.ns, catalog);
    api::Quantities requests = api::total_requests(resources);
    api::Resources devices;
    std::string uncounted = catalog.device_charges.take_extended(requests, devices);
    if (uncounted.empty()) uncounted = charge_claims(pod_set.pod_template->pod, workload.meta.key.ns, catalog, devices);
    add_to(demand.per_pod.emplace_back(rules.resources.charge_for(requests)), devices);
    if (demand.problem) continue;
    if (!uncounted.empty())
      demand.problem =
          reason_for({.kind = Cause::Kind::DevicesUncounted, .subject = pod_set.name, .detail = uncounted});
    if (const auto problem = problem_of(pod_set, resources, workload, catalog, rules)) {
      demand.problem = reason_for({.kind = Cause::Kind::InvalidPodSet, .subject = pod_set.name, .detail = *problem});
    }
  }
  return demand;
}

bool may_end(const WorkloadInfo& entry) {
  const Workload& workload = *entry.workload;
  return has_pod_set_that_is(api::Lifetime::Finite, workload) || workload.time_left(entry.terms().queue_time_limit);
}

std::optional<Time> overdue_at(const Workload& workload, const QueueOrder& order, const api::ClusterQueue& queue) {
  const std::chrono::seconds has_run{workload.status.past_execution_seconds.value_or(0)};
  return queue.spec.terms.max_wait.transform([&](Duration wait) -> Time { return order.timestamp + has_run + wait; });
}

Usage usage_of(const Workload& workload, const api::Admission& admission) {
  Usage usage;
  for (const api::PodSetAssignment& assignment : admission.pod_sets) {
    const auto pod_set = std::ranges::find(workload.pod_sets, assignment.name, &api::PodSet::name);
    const std::int32_t needed = pod_set == workload.pod_sets.end() ? assignment.count : workload.needed(*pod_set);
    for (const auto& [resource, amount] : assignment.usage) {
      const Name flavor = assignment.flavors.get(resource);
      if (flavor.empty() || amount <= 0) continue;
      usage.push_back({{flavor, resource}, needed < assignment.count ? amount / assignment.count * needed : amount});
    }
  }
  return usage;
}

bool seeks_quota(const Workload& workload) {
  const api::Conditions& conditions = workload.status.conditions;
  const api::Condition* unreserved = conditions.if_false(api::condition::quota_reserved);
  return workload.active && !workload.meta.deleted && !workload.status.is_finished() &&
         workload.status.reservation() == nullptr && !conditions.is_true(api::condition::deactivation_target) &&
         !conditions.is_true(api::condition::waiting_for_replacement_pods) &&
         (unreserved == nullptr || unreserved->reason != api::reason::on_hold);
}

Accounting account_reserving(const WorkloadInfo& entry, const QueueCatalog& catalog, const QueueRules& rules) {
  const Workload& workload = *entry.workload;
  const api::WorkloadStatus& status = workload.status;
  // Deactivation frees quota only once stored as an eviction: until then it could be undone with the job still running.
  if (entry.vacated || status.is_finished() || (!entry.assumed && status.is_evicted_by_deactivation())) return {};
  const api::Admission& admission = *entry.admission();
  const bool leaving = entry.preemption || workload.meta.deleted || (!entry.assumed && status.is_evicted());
  const api::ClusterQueue* queue = catalog.cluster_queues.named(admission.cluster_queue);
  api::AdmissionTerms terms = leaving ? api::AdmissionTerms() : entry.terms();
  const api::Condition* reserved = status.conditions.if_true(api::condition::quota_reserved);
  return {.phase = status.is_admitted() ? Phase::Admitted : Phase::Reserving,
          .local_queue = {workload.meta.key.ns, workload.queue},
          .cluster_queue = admission.cluster_queue,
          .order = queue_order_of(workload, rules),
          .usage = entry.is_growing() ? usage_of(workload, charged_admission(entry))
                                      : usage_of(entry.as_charged(), admission),
          .usage_state = leaving ? Accounting::UsageState::Evicting : Accounting::UsageState::Active,
          .surplus = surplus_of(entry),
          .ends = leaving ? std::nullopt : end_of(entry, terms),
          .reserved = reserved != nullptr ? reserved->since : Time::max(),
          .started = start_of(entry),
          .pods_not_ready =
              entry.assumed || (status.is_admitted() && !status.conditions.is_true(api::condition::pods_ready)),
          .endless = !leaving && has_pod_set_that_is(api::Lifetime::Endless, workload) && !may_end(entry),
          .opportunistic = !leaving && is_opportunistic(workload, queue),
          .movable = !leaving && !entry.is_growing() && is_movable(workload, queue),
          .hosts = std::move(terms.hosts),
          .is_moving = leaving && is_being_moved(entry),
          .made_way_for = entry.assumed ? Name() : made_way_for(workload)};
}

Accounting account_pending(const WorkloadInfo& entry, const QueueCatalog& catalog, const ActiveCondition* condition,
                           const QueueRules& rules, Time now) {
  const Workload& workload = *entry.workload;
  if (!workload.gated_by.empty()) {
    return {.obstacle = reason_for({.kind = Cause::Kind::AdmissionGated, .detail = workload.gated_by})};
  }
  const api::LocalQueue* local = catalog.local_queues.find({workload.meta.key.ns, workload.queue});
  if (local == nullptr)
    return {.obstacle = reason_for({.kind = Cause::Kind::LocalQueueMissing, .subject = workload.queue})};
  if (local->spec.stop_policy != api::StopPolicy::None || local->meta.deleted) {
    return {.obstacle = reason_for({.kind = Cause::Kind::LocalQueueInactive, .subject = workload.queue})};
  }

  Accounting accounting{.phase = Phase::Pending, .local_queue = local->meta.key};
  const Name& name = local->spec.cluster_queue;
  if (condition == nullptr) {
    accounting.obstacle = reason_for({.kind = Cause::Kind::ClusterQueueMissing, .subject = name});
    return accounting;
  }
  accounting.cluster_queue = name;
  if (!condition->active) {
    accounting.obstacle = reason_for({.kind = Cause::Kind::ClusterQueueInactive, .subject = name});
    return accounting;
  }
  if (awaits_requeue(workload.status)) return accounting;
  const api::ClusterQueue& queue = *catalog.cluster_queues.named(name);
  accounting.obstacle = own_obstacle(entry, queue, catalog);
  if (accounting.obstacle) return accounting;

  accounting.order = queue_order_of(workload, rules);
  accounting.made_way_for = made_way_for(workload);
  Accounting::Queued& queued = accounting.queued.emplace(queue_up(entry, accounting.order, queue, now));
  queued.equivalence_hash = equivalence_hash_of(entry, queued, queue, catalog.has_topology(queue), rules);
  if (rules.past_usage && queue.spec.by_usage) queued.local_queue = local->meta.key;
  if (entry.nomination && entry.nomination->cluster_queue == name) {
    accounting.usage = usage_of(workload, *entry.nomination);
    accounting.usage_state = Accounting::UsageState::Preempting;
  }
  return accounting;
}

}  // namespace berth::cache
