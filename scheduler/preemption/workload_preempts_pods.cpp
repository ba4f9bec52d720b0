#include "scheduler/preemption/workload_preempts_pods.h"

#include <algorithm>
#include <deque>
#include <map>

#include "scheduler/framework/capacity.h"
#include "scheduler/gangs/planner.h"
#include "scheduler/preemption/disruption_budgets.h"

namespace berth::scheduler {
namespace {

using cache::PodPlacement;
using cache::PodSetShape;

// Pods by whether evicting them breaks a disruption budget, then by priority. In a tier, the least important is first.
using Tiers = std::map<std::pair<bool, std::int32_t>, std::vector<PodPlacement>>;

Tiers in_tiers(std::vector<PodPlacement> pods, const cache::Catalog& catalog) {
  std::ranges::sort(
      pods, [](const PodPlacement& left, const PodPlacement& right) { return more_important(right.pod, left.pod); });
  DisruptionBudgets budgets(catalog);
  Tiers tiers;
  for (PodPlacement& each : pods) tiers[{budgets.spend(*each.pod), each.pod->priority}].push_back(std::move(each));
  return tiers;
}

// Adds a plan's pods to the nodes, and puts back those of the absent pods that leave the plan valid.
class Reprieve {
 public:
  Reprieve(cache::NodeState& state, std::span<const PodSetShape> pod_sets, const cache::Plan& plan)
      : cluster_(state.cluster()), trial_(cluster_) {
    for (std::size_t i = 0; i < pod_sets.size(); ++i) {
      const api::PodPtr& pod = state.gangs().observed_shape(pod_sets[i].pod);
      const Filters& filters = filters_.emplace_back(state, *pod);
      for (const Name& name : plan.pod_sets[i].nodes) {
        const NodeId node = cluster_.find(name)->id;
        trial_.add_pod(pod, node);
        std::vector<PlannedPod>& here = planned_[node];
        if (here.empty() || here.back().pod != pod) here.push_back({pod, &filters});
      }
    }
  }

  // `absent` has the least important first. Returns the pods that must be evicted. Returns nothing if the plan passes
  // the filters only in the order in which it was made, since it then cannot be checked.
  std::optional<std::vector<PodPlacement>> run(std::span<const PodPlacement> absent) && {
    if (!plan_fits()) return std::nullopt;
    std::vector<PodPlacement> elsewhere;
    std::vector<PodPlacement> in_the_way;
    for (auto each = absent.rbegin(); each != absent.rend(); ++each) {
      (planned_.contains(each->node) ? in_the_way : elsewhere).push_back(*each);
    }
    spare_by_halves(elsewhere);
    // Checking a pod against its own node alone is far cheaper, and misses only the rules that reach across nodes.
    const std::size_t steps = trial_.steps();
    const std::size_t victims = victims_.size();
    for (const PodPlacement& each : in_the_way) {
      if (!spare_if(std::span(&each, 1), [&] { return plan_fits_on(each.node); })) victims_.push_back(each);
    }
    if (!plan_fits()) {
      trial_.rewind(steps);
      victims_.resize(victims);
      spare_by_halves(in_the_way);
    }
    return std::move(victims_);
  }

 private:
  struct PlannedPod {
    api::PodPtr pod;
    const Filters* filters;
  };

  bool plan_fits_on(NodeId node) {
    return std::ranges::all_of(planned_.at(node), [&](const PlannedPod& each) {
      cache::Trial without(cluster_);
      without.remove_pod(each.pod, node);
      return each.filters->check(cluster_[node]) == passes;
    });
  }

  bool plan_fits() {
    return std::ranges::all_of(planned_, [&](const auto& entry) { return plan_fits_on(entry.first); });
  }

  template <typename Test>
  bool spare_if(std::span<const PodPlacement> pods, Test bearable) {
    const std::size_t steps = trial_.steps();
    for (const auto& [pod, node] : pods) trial_.add_pod(pod, node);
    if (bearable()) return true;
    trial_.rewind(steps);
    return false;
  }

  void spare_by_halves(std::span<const PodPlacement> pods) {
    if (pods.empty() || spare_if(pods, [this] { return plan_fits(); })) return;
    if (pods.size() == 1) return victims_.push_back(pods.front());
    spare_by_halves(pods.first(pods.size() / 2));
    spare_by_halves(pods.subspan(pods.size() / 2));
  }

  cache::Cluster& cluster_;
  cache::Trial trial_;
  std::deque<Filters> filters_;
  std::map<NodeId, std::vector<PlannedPod>> planned_;
  std::vector<PodPlacement> victims_;
};

}  // namespace

std::vector<PodPlacement> preemptible_pods(const cache::NodeState& state, std::span<const PodSetShape> pod_sets) {
  const auto may_preempt = [](const PodSetShape& set) { return set.pod->may_preempt; };
  if (pod_sets.empty() || !std::ranges::all_of(pod_sets, may_preempt)) return {};
  const std::int32_t priority = cache::lowest_priority(pod_sets);
  if (!state.cluster().has_unqueued_below(priority)) return {};

  std::vector<PodPlacement> lesser;
  for (const NodeInfo& node : state.cluster().nodes()) {
    if (std::ranges::none_of(pod_sets, [&](const PodSetShape& set) { return suits(*set.pod, node); })) continue;
    for (const api::PodPtr& pod : node.pods) {
      if (!pod->workload.empty() || pod->priority >= priority) continue;
      if (!state.is_leaving(*pod) && !state.is_eviction_refused(*pod)) lesser.push_back({pod, node.id});
    }
  }
  return lesser;
}

void remove_what_will_free(cache::NodeState& state, cache::Trial& trial) {
  for (const NodeId node : state.nodes_with_leaving_pods()) {
    for (const api::PodPtr& pod : std::vector(state.cluster()[node].pods)) {
      if (state.will_free_room(*pod)) trial.remove_pod(pod, node);
    }
  }
}

std::optional<PlanWithPodVictims> plan_preempting_pods(const Handle& handle, std::span<const PodSetShape> pod_sets) {
  cache::NodeState& state = handle.nodes;
  cache::Trial trial(state.cluster());
  std::vector<PodPlacement> absent;
  for (const auto& [tier, pods] : in_tiers(preemptible_pods(state, pod_sets), state.catalog())) {
    for (const auto& [pod, node] : pods) trial.remove_pod(pod, node);
    absent.insert(absent.end(), pods.begin(), pods.end());
    auto plan = plan_pods(handle, pod_sets, favoured_nodes(handle, pod_sets, absent, Favour::Free));
    if (!plan) continue;
    if (auto victims = Reprieve(state, pod_sets, *plan).run(absent))
      return PlanWithPodVictims{*std::move(plan), *std::move(victims)};
  }
  return std::nullopt;
}

void preempt_pods(cache::NodeState& state, std::span<const PodPlacement> victims, const api::ObjectRef& preemptor,
                  std::span<const Name> chain, std::vector<PodEviction>& evictions) {
  for (const auto& [pod, node] : victims) {
    state.assume_evicted(*pod, chain);
    evictions.push_back({.victim = pod, .preemptor = preemptor, .node = state.cluster()[node].name});
  }
}

}  // namespace berth::scheduler
