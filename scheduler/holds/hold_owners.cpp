#include "scheduler/holds/hold_owners.h"

#include <algorithm>

namespace berth::scheduler {
namespace {

constexpr int most_placeholders = 256;

HoldInTheWay describe(const api::Pod& pod, const NodeInfo& node, const Filters& of_waiter) {
  const bool is_workload = !pod.workload.empty();
  const api::ObjectKey owner{pod.meta.key.ns, is_workload ? pod.workload : pod.meta.key.name};
  cache::Cause cause = cache::cause_naming(cache::Cause::Kind::HeldOnNode, owner,
                                           of_waiter.cycle_state().pod.meta.key.ns, is_workload ? "Workload" : "pod");
  cause.object = node.name;
  return {std::move(cause), is_workload ? std::optional(owner) : std::nullopt,
          is_workload && !pod.is_template() ? ClusterEvents() : ClusterEvent::PodAdded | ClusterEvent::RoomFreed};
}

}  // namespace

// Picks the node with the lowest id, so that the answer does not change while the hold does not.
std::optional<HoldInTheWay> nominee_in_the_way(const Filters& filters) {
  const cache::Cluster& cluster = filters.cycle_state().nodes.cluster();
  const NodeInfo* first = nullptr;
  const auto is_first = [&](NodeId id) {
    const NodeInfo& node = cluster[id];
    if ((first != nullptr && first->id <= id) || !node.node) return false;
    if (filters.check_held(node) == passes && filters.check(node) != passes) first = &node;
    return first == &node;
  };
  for (const auto& [nominee, id] : cluster.nominations()) is_first(id);
  for (const std::span<const cache::PodPlacement> held : cluster.held()) {
    for (const auto& [pod, id] : held) {
      if (is_first(id)) break;
    }
  }
  std::optional<HoldInTheWay> found;
  const auto binds = [&](const api::PodPtr& nominee) {
    if (filters.leaves_room_for(*nominee)) found = describe(*nominee, *first, filters);
    return found.has_value();
  };
  return first != nullptr && cluster.any_nominee(*first, binds) ? found : std::nullopt;
}

std::optional<HoldInTheWay> placeholder_in_the_way(const Filters& filters) {
  cache::NodeState& state = filters.cycle_state().nodes;
  int looks = 0;
  for (const auto& [workload, gang] : state.gangs().all()) {
    for (const cache::GangPodSet& set : gang.pod_sets) {
      for (const NodeId id : set.placeholders) {
        const NodeInfo& node = state.cluster()[id];
        if (++looks > most_placeholders) return std::nullopt;
        if (!preemption_may_help(filters.check_held(node))) continue;
        cache::Trial without(state.cluster());
        for (auto left = std::ranges::count(node.pods, set.shape); left > 0; --left) without.remove_pod(set.shape, id);
        if (filters.check_held(node) == passes) return describe(*set.shape, node, filters);
      }
    }
  }
  return std::nullopt;
}

}  // namespace berth::scheduler
