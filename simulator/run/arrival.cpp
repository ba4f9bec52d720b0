#include "simulator/run/arrival.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/keys.h"
#include "scheduler/gangs/planned_pods.h"

namespace berth::simulator {
namespace {

namespace condition = api::condition;

// From the saving of the input to the start of the clock, so that new work is younger than any in a dump.
constexpr std::chrono::seconds lead_in{1};

// Makes the pods name `workload`. A pod that names none of its pod sets joins the first that is short of pods.
void enrol(std::vector<api::PodPtr>& residents, const Name& workload,
           std::vector<std::pair<Name, std::int32_t>> vacancies) {
  const auto set_of = [&](const api::Pod& pod) {
    return std::ranges::find_if(vacancies, [&](const auto& set) { return set.first == pod.pod_set; });
  };
  for (const api::PodPtr& pod : residents) {
    if (const auto set = set_of(*pod); set != vacancies.end()) --set->second;
  }
  for (api::PodPtr& resident : residents) {
    api::Pod pod = *resident;
    pod.workload = workload;
    const auto vacant = std::ranges::find_if(vacancies, [](const auto& set) { return set.second > 0; });
    if (set_of(pod) == vacancies.end() && vacant != vacancies.end()) {
      pod.pod_set = vacant->first;
      --vacant->second;
    }
    resident = std::make_shared<const api::Pod>(std::move(pod));
  }
}

Name flavor_of(const cache::NodeInfo* node, const api::ResourceGroup& group, const cache::QueueCatalog& catalog) {
  for (const api::FlavorQuota& quota : group.flavors) {
    const api::ResourceFlavor* flavor = catalog.flavors.named(quota.flavor);
    if (node != nullptr && flavor != nullptr && api::has_all(node->node->meta.labels, flavor->spec.node_labels))
      return quota.flavor;
  }
  return group.flavors.front().flavor;
}

// A Workload whose queues the input lacks is charged no quota.
api::Admission admission_in_place(const api::Workload& workload, std::span<const api::PodPtr> residents,
                                  const scheduler::Snapshot& cluster) {
  const cache::QueueCatalog& catalog = cluster.queues.catalog();
  const api::LocalQueue* local = catalog.local_queues.find(cache::local_queue_of(workload));
  api::Admission admission{.cluster_queue = local != nullptr
                                                ? local->spec.cluster_queue
                                                : residents.front()->meta.labels.get(api::label::cluster_queue)};
  const api::ClusterQueue* queue = catalog.cluster_queues.named(admission.cluster_queue);
  const cache::Demand demand = cache::demand_of(workload, catalog, cluster.queues.rules());
  for (const api::PodSet& pod_set : workload.pod_sets) {
    api::Resources per_pod = demand.per_pod[admission.pod_sets.size()];
    per_pod[api::resource::pods] = 1;
    admission.pod_sets.push_back({.name = pod_set.name, .count = pod_set.count});
    if (queue == nullptr) continue;
    const auto member = std::ranges::find(residents, pod_set.name, &api::Pod::pod_set);
    const cache::NodeInfo* node =
        member == residents.end() ? nullptr : cluster.nodes.cluster().find((*member)->node_name);
    for (const api::ResourceGroup& group : queue->spec.groups) {
      for (const auto& [resource, amount] : per_pod) {
        if (!group.covers(resource)) continue;
        admission.pod_sets.back().flavors[resource] = flavor_of(node, group, catalog);
        admission.pod_sets.back().usage[resource] = api::saturate(api::Total{amount} * pod_set.count);
      }
    }
  }
  return admission;
}

bool has_lost_quota(const api::WorkloadStatus& status) {
  return status.conditions.if_false(condition::quota_reserved) != nullptr || status.is_evicted();
}

// Empty if the work had not been admitted, or the input does not say when.
std::optional<Time> admitted_at(const Submission& work) {
  const api::Condition* admitted =
      work.workload ? work.workload->status.conditions.if_true(condition::admitted) : nullptr;
  return admitted != nullptr && admitted->since != Time{} ? std::optional(admitted->since) : std::nullopt;
}

std::optional<Time> first_pod_started_at(const Submission& work) {
  Time first = Time::max();
  for (const api::PodPtr& pod : work.residents) first = std::min(first, pod->started);
  return first != Time::max() ? std::optional(first) : std::nullopt;
}

// How long the work had been admitted or, without a Workload that says so, running.
Duration time_used(const Submission& work, Time as_of) {
  const std::optional<Time> since = admitted_at(work).or_else([&] { return first_pod_started_at(work); });
  if (!since || work.submit_at > Duration{}) return {};
  return std::max(as_of - *since, Duration{});
}

// Time limits, minimum run times and the wait for its pods all count from its admission.
void backdate_admission(api::Conditions& conditions, Duration used, Time now) {
  if (!conditions.is_true(condition::admitted)) return;
  conditions.erase(condition::admitted);
  conditions.set(condition::admitted, true, "Admitted", "The workload is admitted", {.now = now - used});
  // A cluster that does not wait for pods does not say that they are ready.
  if (conditions.find(condition::pods_ready) == nullptr)
    conditions.set(condition::pods_ready, true, "Started", {}, {.now = now});
}

}  // namespace

Period period_after(std::span<const Submission> work, const cache::QueueCatalog& catalog, Time saved) {
  Time latest = saved;
  for (const Submission& each : work) {
    if (!each.workload) continue;
    latest = std::max(latest, each.workload->meta.created);
    for (const api::Condition& stated : each.workload->status.conditions) latest = std::max(latest, stated.since);
  }
  for (const auto& [key, queue] : catalog.local_queues) {
    if (const auto& past = queue->status.consumption) latest = std::max(latest, past->updated);
  }
  return {.start = whole_seconds(latest) + lead_in, .saved = whole_seconds(latest)};
}

std::vector<Name> time_reservations(cache::QueueState& queues, Time start_of_clock) {
  std::vector<Name> far_off;
  for (const auto& [key, written] : cache::Table(queues.catalog().reservations)) {
    auto timed = std::make_shared<api::Reservation>(*written);
    if (written->simulated_start) timed->spec.start = whole_seconds(start_of_clock + *written->simulated_start);
    if (timed->spec.start > start_of_clock + std::chrono::years{10}) far_off.push_back(key.name);
    queues.update<api::Reservation>(written, timed);
  }
  std::ranges::sort(far_off);
  return far_off;
}

bool holds_quota(const Submission& work) { return work.workload && work.workload->status.reservation() != nullptr; }

Duration time_run(const Submission& work, Time as_of) {
  if (!work.workload) return time_used(work, as_of);
  const api::WorkloadStatus& status = work.workload->status;
  const api::Condition* unready = status.conditions.if_false(condition::pods_ready);
  const bool awaits_pods =
      work.residents.empty() && unready != nullptr && unready->reason == api::reason::wait_for_start;
  return awaits_pods || has_lost_quota(status) ? Duration{} : time_used(work, as_of);
}

void prepare(Submission& work, std::size_t number, const scheduler::Snapshot& cluster, Time as_of, Time now) {
  std::vector<std::pair<Name, std::int32_t>> counts;
  if (!work.workload) {
    for (const cache::PodSetShape& set : work.pods) counts.emplace_back(set.name, set.count);
    return enrol(work.residents, {}, std::move(counts));
  }
  api::Workload workload = *work.workload;
  api::WorkloadStatus& status = workload.status;
  if (!work.recorded && (workload.meta.created == Time{} || work.submit_at > Duration{})) {
    workload.meta.created = now;
    workload.meta.uid = fmt::format("{:010}", number);
  }
  // The pods of a Workload that has lost its quota were about to stop.
  if (has_lost_quota(status)) work.residents.clear();
  for (const api::PodSet& set : workload.pod_sets) counts.emplace_back(set.name, set.count);
  enrol(work.residents, workload.meta.key.name, std::move(counts));
  if (!work.residents.empty() && status.reservation() == nullptr) {
    status.admission = admission_in_place(workload, work.residents, cluster);
    for (const Name& type : {condition::quota_reserved, condition::admitted})
      status.conditions.set(type, true, type, {}, {.now = now});
  }
  backdate_admission(status.conditions, time_used(work, as_of), now);
  work.workload = std::make_shared<const api::Workload>(std::move(workload));
}

std::vector<cache::PodSetShape> pods_of(const api::Workload& workload, const cache::QueueState& queues) {
  const api::Admission& admission = *workload.status.reservation();
  std::vector<cache::PodSetShape> shapes;
  for (const api::PodSet& set : workload.pod_sets) {
    if (admission.find(set.name) != nullptr) scheduler::add_admitted_pods(workload, set, admission, queues, shapes);
  }
  return shapes;
}

}  // namespace berth::simulator
