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
  for (const auto& [workload, gang] : state.gangs().all()) {
    if (workload.ns != ns || !gang.open) continue;
    // The subgroups of a pod set share its pods.
    NameMap<std::int32_t> counted;
    for (const cache::GangPodSet& set : gang.pod_sets) {
      if (!set.shape) continue;
      const Name& pod_set = set.shape->pod_set;
      const std::int32_t made =
          std::min(set.count, state.namespace_usage().members(workload, pod_set) - counted[pod_set]);
      counted[pod_set] += made;
      load.add(*set.shape, set.count - made);
    }
  }
  for (const cache::NodeInfo& node : state.cluster().nodes()) {
    for (const api::PodPtr& nominee : node.nominees) {
      const bool is_of_a_hold = nominee->meta.uid.empty() && !state.gangs().is_placed_member(*nominee);
      if (is_of_a_hold && nominee->meta.key.ns == ns) load.add(*nominee, 1);
    }
  }
  for (const cache::PodPlacement& gone : credit.departed) {
    if (gone.pod->meta.key.ns == ns) load.add(*gone.pod, -1);
  }
  return load;
}

}  // namespace

bool has_resource_quota(const cache::NodeState& state, const Name& ns) {
  return !state.catalog().all<ResourceQuota>(ns).empty();
}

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
