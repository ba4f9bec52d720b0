#include "scheduler/framework/filters.h"

#include <fmt/core.h>

#include "scheduler/plugins/volume_claims.h"

namespace berth::scheduler {
namespace {

constexpr FilterReason refused{"node(s) were not tried"};

CycleState cycle_state_of(cache::NodeState& state, const api::Pod& pod, std::optional<PreFilterError>& refusal) {
  CycleState cycle{.nodes = state, .pod = pod};
  if (!pod.problem.empty()) {
    refusal = {.message = fmt::format("Berth cannot read this pod: {}.", pod.problem.str())};
  } else if (const std::string& problem = cycle.devices.needs().problem; !problem.empty()) {
    refusal = {.message = problem, .retry_on = ClusterEvent::Claims};
  } else if (pod.rules().workload_ref && pod.workload.empty()) {
    refusal = {.message = "Berth does not read the alpha field workloadRef: leave this pod to the default scheduler."};
  } else if (auto claims = claims_of(pod, state.catalog())) {
    cycle.claims = *std::move(claims);
  } else {
    refusal = std::move(claims).error();
  }
  return cycle;
}

}  // namespace

Filters::Filters(cache::NodeState& state, const api::Pod& pod)
    : cycle_(cycle_state_of(state, pod, pre_filter_error_)), local_(cycle_), wide_(cycle_) {}

FilterStatus Filters::check_held(const NodeInfo& node) const {
  if (pre_filter_error_) return &refused;
  const FilterStatus rejection = local_.check(node);
  return rejection == passes ? wide_.check(node) : rejection;
}

FilterStatus Filters::check_placeholder(const api::PodPtr& placeholder, const NodeInfo& node) const {
  cache::Trial trial(cycle_.nodes.cluster());
  trial.remove_pod(placeholder, node.id);
  return check_held(node);
}

// The nominees are on the node meanwhile, so that the pod leaves them their devices. Room that is held for the pod is
// its own all the same.
std::optional<cache::ClaimChoices> Filters::reserve(const NodeInfo& node, const api::PodPtr& placeholder) const {
  cache::ClaimChoices choices;
  if (!wide_.reserves()) return choices;
  cache::Trial trial(cycle_.nodes.cluster());
  if (placeholder) trial.remove_pod(placeholder, node.id);
  const std::size_t without_nominees = trial.steps();
  add_nominees(node, trial);
  if (trial.steps() > without_nominees && check_held(node) != passes) trial.rewind(without_nominees);
  return wide_.reserve(node, choices) ? std::optional(std::move(choices)) : std::nullopt;
}

// A Workload's pod yields to another Workload's nominee, whatever the priorities of the two pods.
bool Filters::leaves_room_for(const api::Pod& nominee) const {
  const api::Pod& pod = cycle_.pod;
  const bool binds = nominee.priority >= pod.priority || (!nominee.workload.empty() && !pod.workload.empty());
  return binds && nominee.meta.key != pod.meta.key;
}

void Filters::add_nominees(const NodeInfo& node, cache::Trial& trial) const {
  cycle_.nodes.cluster().for_each_nominee(node, [&](const api::PodPtr& nominee) {
    if (leaves_room_for(*nominee)) trial.add_pod(nominee, node.id);
  });
}

NodeInfo Filters::sums_with_nominees(const NodeInfo& node) const {
  NodeInfo sums{.resources = node.resources, .max_pods = node.free_slots()};
  cycle_.nodes.cluster().for_each_nominee(node, [&](const api::PodPtr& nominee) {
    if (!leaves_room_for(*nominee)) return;
    for (const auto& [resource, amount] : nominee->requests) sums.amounts_of(resource).requested += amount;
    sums.further_slots += 1 + nominee->requests.get(api::resource::pods);
  });
  return sums;
}

bool Filters::is_filled_by_nominees(const NodeInfo& node) const {
  return cycle_.nodes.cluster().has_nominees(node) &&
         local_.get<ResourceFilter>().check(sums_with_nominees(node)) != passes;
}

// The node must pass without its nominees too, so that no affinity rests on a pod that may end up elsewhere.
// `on_sums` runs only the ResourceFilter, and spares a full node the far slower trial.
FilterStatus Filters::beside_nominees(const NodeInfo& node, const auto& on_node, const auto& on_sums) const {
  const FilterStatus rejection = on_node();
  if (rejection != passes || !cycle_.nodes.cluster().has_nominees(node)) return rejection;
  if (const FilterStatus full = on_sums(sums_with_nominees(node)); full != passes) return full;
  cache::Trial trial(cycle_.nodes.cluster());
  add_nominees(node, trial);
  return on_node();
}

FilterStatus Filters::check(const NodeInfo& node) const {
  return beside_nominees(
      node, [&] { return check_held(node); },
      [&](const NodeInfo& sums) { return local_.get<ResourceFilter>().check(sums); });
}

FilterStatus Filters::explain(const NodeInfo& node, Diagnosis& diagnosis) const {
  const FilterStatus rejection = local_.explain(node, diagnosis);
  return rejection == passes ? wide_.explain(node, diagnosis) : rejection;
}

FilterStatus Filters::explain_beside_nominees(const NodeInfo& node, Diagnosis& diagnosis) const {
  return beside_nominees(
      node, [&] { return explain(node, diagnosis); },
      [&](const NodeInfo& sums) { return Chain<ResourceFilter>(cycle_.pod).explain(sums, diagnosis); });
}

}  // namespace berth::scheduler
