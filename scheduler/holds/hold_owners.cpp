#include "scheduler/holds/hold_owners.h"

#include <algorithm>

namespace berth::scheduler {
namespace {

constexpr int most_places = 256;

HoldInTheWay describe(const api::Pod& holder, const NodeInfo& node) {
  const bool is_workload = !holder.workload.empty();
  const api::ObjectKey owner{holder.meta.key.ns, is_workload ? holder.workload : holder.meta.key.name};
  return {{.kind = cache::Cause::Kind::HeldOnNode,
           .subject = owner.string(),
           .object = node.name,
           .detail = is_workload ? "Workload" : "pod"},
          is_workload ? std::optional(owner) : std::nullopt,
          is_workload && !holder.is_template() ? ClusterEvents() : ClusterEvent::PodAdded | ClusterEvent::RoomFreed};
}

}  // namespace

// The first such node, so that the answer does not change while the hold does not.
std::optional<HoldInTheWay> nominee_in_the_way(const Filters& filters) {
  const cache::Cluster& cluster = filters.cycle_state().nodes.cluster();
  const NodeInfo* first = nullptr;
  for (const auto& [nominee, id] : cluster.nominations()) {
    const NodeInfo& node = cluster[id];
    if (first != nullptr && first->id <= id) continue;
    if (filters.check_held(node) == passes && filters.check(node) != passes) first = &node;
  }
  if (first == nullptr) return std::nullopt;
  const auto binds = [&](const api::PodPtr& nominee) { return filters.leaves_room_for(*nominee); };
  return describe(**std::ranges::find_if(first->nominees, binds), *first);
}

std::optional<HoldInTheWay> placeholder_in_the_way(const Filters& filters) {
  cache::NodeState& state = filters.cycle_state().nodes;
  int looks = 0;
  for (const auto& [workload, gang] : state.gangs().all()) {
    for (const cache::GangPodSet& set : gang.pod_sets) {
      for (const NodeId id : set.placeholders) {
        const NodeInfo& node = state.cluster()[id];
        if (++looks > most_places) return std::nullopt;
        if (!preemption_may_help(filters.check_held(node))) continue;
        cache::Trial without(state.cluster());
        for (auto places = std::ranges::count(node.pods, set.shape); places > 0; --places)
          without.remove_pod(set.shape, id);
        if (filters.check_held(node) == passes) return describe(*set.shape, node);
      }
    }
  }
  return std::nullopt;
}

}  // namespace berth::scheduler
