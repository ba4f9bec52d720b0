#include "scheduler/holds/held_nodes.h"

#include <algorithm>

namespace berth::scheduler {
namespace {

bool runs_nothing(const cache::NodeInfo& node) {
  return std::ranges::all_of(node.pods, [](const api::PodPtr& pod) {
    return pod->is_template() || api::is_part_of_a_node(pod->meta.controller);
  });
}

}  // namespace

HeldNodes held_nodes(const cache::NodeState& nodes, const HoldLedger& holds) {
  const cache::Cluster& cluster = nodes.cluster();
  HeldNodes held;
  for (const auto& [key, gang] : nodes.gangs().all()) {
    for (const cache::GangPodSet& set : gang.pod_sets) {
      for (const cache::NodeId node : set.placeholders) {
        held.all.insert(cluster[node].name);
        if (gang.pod_sets.size() > 1 && runs_nothing(cluster[node])) held.idle.insert(cluster[node].name);
      }
    }
  }
  for (std::size_t kind = 0; kind < hold_kinds; ++kind) {
    for (const Hold& hold : holds.all(static_cast<HoldKind>(kind))) {
      for (const auto& [pod, node] : hold.nominees) {
        if (cluster[node].node) held.all.insert(cluster[node].name);
      }
      if (!hold.window.cluster_queues.empty()) held.all.insert(hold.window.nodes.begin(), hold.window.nodes.end());
    }
  }
  return held;
}

}  // namespace berth::scheduler
