#include "scheduler/pods/stages.h"

#include <algorithm>

namespace berth::scheduler {
namespace {

// The gang's pods that exist and wait, but for any beyond its size.
std::vector<cache::PodSetShape> waiting_pods_of(cache::Gang& gang, cache::NodeState& nodes) {
  std::vector<cache::PodSetShape> waiting;
  for (const cache::GangPodSet& set : gang.pod_sets) waiting.push_back({.name = set.name, .pod = set.shape});
  for (const api::PodPtr& pod : nodes.scheduling_queue().members_of(gang.workload)) {
    const cache::GangPodSet* set = nodes.gangs().set_for(gang, *pod);
    if (set == nullptr) continue;
    std::int32_t& count = waiting.at(static_cast<std::size_t>(set - gang.pod_sets.data())).count;
    if (count < std::ssize(set->placeholders) + set->missing()) ++count;
  }
  std::erase_if(waiting, [](const cache::PodSetShape& set) { return set.count == 0; });
  return waiting;
}

// The node that came for the waiting pods may have gone to pods that do not exist yet. Returns whether taking it back
// gives them all a place.
bool take_places_of_absent_pods(const Handle& handle, cache::Gang& gang, std::span<const cache::PodSetShape> waiting) {
  const auto is_laid_out = [](const cache::GangPodSet& set) { return set.topology != nullptr; };
  if (std::ranges::any_of(gang.pod_sets, is_laid_out)) return false;
  const auto plan = [&] {
    cache::Trial trial(handle.nodes.cluster());
    for (const cache::GangPodSet& set : gang.pod_sets) {
      for (const NodeId node : set.placeholders) trial.remove_pod(set.shape, node);
    }
    return plan_pods(handle, waiting, {}, Wording::None);
  }();
  if (!plan) return false;
  handle.nodes.gangs().release_placeholders(gang);
  handle.nodes.gangs().record_plan(gang, *plan, gang.shortage ? std::optional(*gang.shortage) : std::nullopt);
  return true;
}

}  // namespace

void start_in_stages_if_needed(const Handle& handle, cache::Gang& gang) {
  const std::vector<cache::PodSetShape> waiting = waiting_pods_of(gang, handle.nodes);
  const auto has_places = [&](const cache::PodSetShape& set) {
    return set.count <= std::ssize(gang.find(set.name)->placeholders);
  };
  if (waiting.empty() ||
      !(std::ranges::all_of(waiting, has_places) || take_places_of_absent_pods(handle, gang, waiting)))
    return;
  if (gang.shortage) gang.shortage->starts_in_stages = true;
  handle.nodes.scheduling_queue().activate_members(gang.workload);
}

}  // namespace berth::scheduler
