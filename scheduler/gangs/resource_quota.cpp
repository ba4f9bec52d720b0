#include "scheduler/gangs/resource_quota.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace berth::scheduler {
namespace {

using api::NamespaceQuota;
using api::Total;

// Pods that are promised and not yet created, less those that will be gone.
api::PodLoad load_to_come(const cache::NodeState& state, const Name& ns, const Relief& relief) {
  api::PodLoad load;
  for (const auto& [workload, gang] : state.rooms().gangs()) {
    if (workload.ns != ns || !gang.open) continue;
    for (const cache::HeldSet& set : gang.sets) {
      if (set.shape) load.add(*set.shape, std::max(0, set.count - state.census().members(workload, set.name)));
    }
  }
  for (const cache::NodeInfo& node : state.cluster().nodes()) {
    for (const api::PodPtr& nominee : node.nominees) {
      const bool stands_in = nominee->meta.uid.empty() && !state.rooms().holds_for(*nominee);
      if (stands_in && nominee->meta.key.ns == ns) load.add(*nominee, 1);
    }
  }
  for (const cache::Footing& gone : relief.departed) {
    if (gone.pod->meta.key.ns == ns) load.add(*gone.pod, -1);
  }
  return load;
}

}  // namespace

bool has_resource_quota(const cache::NodeState& state, const Name& ns) {
  return !state.catalog().all<NamespaceQuota>(ns).empty();
}

std::optional<std::string> resource_quota_refusal(const cache::NodeState& state, const api::ObjectKey& workload,
                                                  std::span<const cache::PodSetShape> pod_sets, const Relief& relief) {
  const auto& unordered = state.catalog().all<NamespaceQuota>(workload.ns);
  if (unordered.empty() || pod_sets.empty()) return std::nullopt;
  const api::PodLoad& existing = state.census().in_namespace(workload.ns);
  const api::PodLoad to_come = load_to_come(state, workload.ns, relief);
  api::PodLoad asked;
  for (const cache::PodSetShape& set : pod_sets) asked.add(*state.rooms().true_shape(set.pod), set.count);

  for (const auto& [name, quota] : std::map(unordered.begin(), unordered.end())) {
    for (const NamespaceQuota::Ceiling& ceiling : quota->ceilings) {
      for (const cache::PodSetShape& set : pod_sets) {
        if (set.count == 0 || !ceiling.is_unstated_by(*set.pod)) continue;
        return fmt::format("ResourceQuota {} would refuse the pods of pod set {}: each container must specify {}",
                           name.str(), set.name.str(), ceiling.key.str());
      }
      const Total used = std::max<Total>(existing.of(ceiling), relief.ignores_status ? 0 : ceiling.used);
      const Total free = std::max<Total>(0, ceiling.hard - used - to_come.of(ceiling));
      if (asked.of(ceiling) <= free) continue;
      return fmt::format("ResourceQuota {} would refuse some of its pods: insufficient {} ({} needed, {} free)",
                         name.str(), ceiling.key.str(), api::format_amount(ceiling.resource, asked.of(ceiling)),
                         api::format_amount(ceiling.resource, free));
    }
  }
  return std::nullopt;
}

}  // namespace berth::scheduler
