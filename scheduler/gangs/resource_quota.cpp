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
    for (const cache::GangPodSet& set : gang.pod_sets) {
      if (set.shape) load.add(*set.shape, std::max(0, set.count - state.namespace_usage().members(workload, set.name)));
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

std::optional<cache::Cause> resource_quota_refusal(const cache::NodeState& state, const api::ObjectKey& workload,
                                                   std::span<const cache::PodSetShape> pod_sets,
                                                   const ResourceQuotaCredit& credit) {
  const auto& unordered = state.catalog().all<ResourceQuota>(workload.ns);
  if (unordered.empty() || pod_sets.empty()) return std::nullopt;
  const api::PodLoad& existing = state.namespace_usage().in_namespace(workload.ns);
  const api::PodLoad to_come = load_to_come(state, workload.ns, credit);
  api::PodLoad asked;
  for (const cache::PodSetShape& set : pod_sets) asked.add(*state.gangs().observed_shape(set.pod), set.count);

  for (const auto& [name, quota] : std::map(unordered.begin(), unordered.end())) {
    for (const ResourceQuota::Ceiling& ceiling : quota->ceilings) {
      for (const cache::PodSetShape& set : pod_sets) {
        if (set.count == 0 || !ceiling.is_unstated_by(*set.pod)) continue;
        return cache::Cause{.kind = cache::Cause::Kind::ResourceQuotaUnstated,
                            .subject = name,
                            .object = set.name,
                            .detail = ceiling.key};
      }
      const Total used = std::max<Total>(existing.of(ceiling), credit.ignores_status ? 0 : ceiling.used);
      const Total free = std::max<Total>(0, ceiling.hard - used - to_come.of(ceiling));
      if (asked.of(ceiling) <= free) continue;
      return cache::Cause{.kind = cache::Cause::Kind::ResourceQuotaExceeded,
                          .resource = ceiling.resource,
                          .subject = name,
                          .detail = ceiling.key,
                          .needed = api::saturate(asked.of(ceiling)),
                          .free = api::saturate(free)};
    }
  }
  return std::nullopt;
}

}  // namespace berth::scheduler
