#include "scheduler/gangs/resource_quota.h"

#include <algorithm>
#include <map>

namespace berth::scheduler {
namespace {

using api::ResourceQuota;
using api::Total;

// The pods that gangs and holds will create, less those that will be gone.
api::PodLoad load_to_come(const cache::NodeState& state, const Name& ns, const ResourceQuotaCredit& credit) {
  api::PodLoad load;
  const auto has_all_its_pods = [](const cache::GangPodSet& set) { return set.live >= set.count; };
  for (const cache::Gang* gang : state.gangs().open_in(ns)) {
    if (std::ranges::all_of(gang->pod_sets, has_all_its_pods)) continue;
    // The subgroups of a pod set share its pods.
    NameMap<std::int32_t> counted;
    for (const cache::GangPodSet& set : gang->pod_sets) {
      if (!set.shape) continue;
      const Name& pod_set = set.shape->pod_set;
      const std::int32_t made =
          std::min(set.count, state.namespace_usage().members(gang->workload, pod_set) - counted[pod_set]);
      counted[pod_set] += made;
      load.add(*set.shape, set.count - made);
    }
  }
  for (const auto& [key, node] : state.cluster().nominations()) {
    if (key.ns != ns) continue;
    const api::Pod& nominee =
        **std::ranges::find(state.cluster()[node].nominees, key,
                            [](const api::PodPtr& pod) -> const api::ObjectKey& { return pod->meta.key; });
    if (nominee.meta.uid.empty() && !state.gangs().is_placed_member(nominee)) load.add(nominee, 1);
  }
  for (const std::span<const cache::PodPlacement> held : state.cluster().held()) {
    if (held.empty() || held.front().pod->meta.key.ns != ns) continue;
    for (const auto& [pod, node] : held) load.add(*pod, 1);
  }
  for (const cache::PodPlacement& gone : credit.departed) {
    if (gone.pod->meta.key.ns == ns) load.add(*gone.pod, -1);
  }
  return load;
}

}  // namespace

ResourceQuotaState::ResourceQuotaState(const cache::NodeState& state, const Name& ns) {
  for (const auto& [name, quota] : state.catalog().all<ResourceQuota>(ns)) {
    quotas_.push_back(quota);
    for (const ResourceQuota::Ceiling& ceiling : quota->ceilings)
      used_.push_back(state.namespace_usage().in_namespace(ns).of(*quota, ceiling));
  }
  if (!quotas_.empty()) gangs_ = state.gangs().open_in(ns).size();
}

bool has_resource_quota(const cache::NodeState& state, const Name& ns) {
  return !state.catalog().all<ResourceQuota>(ns).empty();
}

bool awaits_pods(const cache::NodeState& state, const Name& ns) { return !load_to_come(state, ns, {}).empty(); }

std::optional<cache::Cause> resource_quota_refusal(const cache::NodeState& state, const api::Workload& workload,
                                                   std::span<const cache::PodSetShape> pod_sets,
                                                   const ResourceQuotaCredit& credit) {
  const Name& ns = workload.meta.key.ns;
  const auto& unordered = state.catalog().all<ResourceQuota>(ns);
  if (unordered.empty() || pod_sets.empty()) return std::nullopt;
  const api::PodLoad& existing = state.namespace_usage().in_namespace(ns);
  const api::PodLoad& made = state.namespace_usage().gated_for(workload);
  const api::PodLoad to_come = load_to_come(state, ns, credit);
  api::PodLoad asked;
  for (const cache::PodSetShape& set : pod_sets) asked.add(*state.gangs().observed_shape(set.pod), set.count);

  for (const auto& [name, quota] : std::map(unordered.begin(), unordered.end())) {
    for (const ResourceQuota::Ceiling& ceiling : quota->ceilings) {
      // A group's gated pods have their claims already.
      if (workload.group && ceiling.measure == ResourceQuota::Ceiling::Measure::Claims) continue;
      for (const cache::PodSetShape& set : pod_sets) {
        if (set.count == 0 || !quota->covers(set.pod->scopes) || !ceiling.is_unstated_by(*set.pod)) continue;
        return cache::Cause{.kind = cache::Cause::Kind::ResourceQuotaUnstated,
                            .subject = name,
                            .object = set.name,
                            .detail = ceiling.key};
      }
      const Total used = std::max<Total>(existing.of(*quota, ceiling), credit.ignores_status ? 0 : ceiling.used);
      const Total free = std::max<Total>(0, ceiling.hard - used - to_come.of(*quota, ceiling));
      const Total needed = asked.of(*quota, ceiling) - made.of(*quota, ceiling);
      if (needed <= free) continue;
      return cache::Cause{.kind = cache::Cause::Kind::ResourceQuotaExceeded,
                          .resource = ceiling.resource,
                          .subject = name,
                          .detail = ceiling.key,
                          .needed = api::saturate(needed),
                          .free = api::saturate(free)};
    }
  }
  return std::nullopt;
}

}  // namespace berth::scheduler
