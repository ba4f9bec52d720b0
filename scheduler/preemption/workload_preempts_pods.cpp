#include "scheduler/preemption/workload_preempts_pods.h"

#include <algorithm>
#include <deque>
#include <map>

#include "scheduler/framework/capacity.h"
#include "scheduler/gangs/planner.h"
#include "scheduler/preemption/disruption_budgets.h"

namespace berth::scheduler {
namespace {

using cache::Footing;
using cache::PodSetShape;

// By whether their going breaks a budget, and then by priority. In each, the least important come first.
using Tiers = std::map<std::pair<bool, std::int32_t>, std::vector<Footing>>;

Tiers in_tiers(std::vector<Footing> pods, const cache::Catalog& catalog) {
  std::ranges::sort(pods,
                    [](const Footing& left, const Footing& right) { return more_important(right.pod, left.pod); });
  DisruptionBudgets budgets(catalog);
  Tiers tiers;
  for (Footing& each : pods) tiers[{budgets.spend(*each.pod), each.pod->priority}].push_back(std::move(each));
  return tiers;
}

// Stands a plan on the nodes, and puts back beside it whichever of the absent pods it can bear.
class Reprieve {
 public:
  Reprieve(cache::NodeState& state, std::span<const PodSetShape> pod_sets, const cache::Plan& plan)
      : cluster_(state.cluster()), trial_(cluster_) {
    for (std::size_t i = 0; i < pod_sets.size(); ++i) {
      const api::PodPtr& pod = state.rooms().true_shape(pod_sets[i].pod);
      const Filters& filters = filters_.emplace_back(state, *pod);
      for (const Name& name : plan.pod_sets[i].nodes) {
        const NodeId node = cluster_.find(name)->id;
        trial_.add_pod(pod, node);
        std::vector<Place>& places = places_[node];
        if (places.empty() || places.back().pod != pod) places.push_back({pod, &filters});
      }
    }
  }

  // `absent` has the least important first. Returns those that must stay away. Empty if some pod of the plan is valid
  // only in the order in which they were planned, since then there is no telling.
  std::optional<std::vector<Footing>> run(std::span<const Footing> absent) && {
    if (!stands()) return std::nullopt;
    std::vector<Footing> elsewhere;
    std::vector<Footing> in_the_way;
    for (auto each = absent.rbegin(); each != absent.rend(); ++each) {
      (places_.contains(each->node) ? in_the_way : elsewhere).push_back(*each);
    }
    spare_by_halves(elsewhere);
    // Checking each against its own node is far cheaper, and misses only what reaches across nodes.
    const std::size_t steps = trial_.steps();
    const std::size_t victims = victims_.size();
    for (const Footing& each : in_the_way) {
      if (!spare_if(std::span(&each, 1), [&] { return stands_on(each.node); })) victims_.push_back(each);
    }
    if (!stands()) {
      trial_.rewind(steps);
      victims_.resize(victims);
      spare_by_halves(in_the_way);
    }
    return std::move(victims_);
  }

 private:
  struct Place {
    api::PodPtr pod;
    const Filters* filters;
  };

  bool stands_on(NodeId node) {
    return std::ranges::all_of(places_.at(node), [&](const Place& place) {
      cache::Trial without(cluster_);
      without.remove_pod(place.pod, node);
      return place.filters->check(cluster_[node]) == passes;
    });
  }

  bool stands() {
    return std::ranges::all_of(places_, [&](const auto& entry) { return stands_on(entry.first); });
  }

  template <typename Test>
  bool spare_if(std::span<const Footing> pods, Test bearable) {
    const std::size_t steps = trial_.steps();
    for (const auto& [pod, node] : pods) trial_.add_pod(pod, node);
    if (bearable()) return true;
    trial_.rewind(steps);
    return false;
  }

  void spare_by_halves(std::span<const Footing> pods) {
    if (pods.empty() || spare_if(pods, [this] { return stands(); })) return;
    if (pods.size() == 1) return victims_.push_back(pods.front());
    spare_by_halves(pods.first(pods.size() / 2));
    spare_by_halves(pods.subspan(pods.size() / 2));
  }

  cache::Cluster& cluster_;
  cache::Trial trial_;
  std::deque<Filters> filters_;
  std::map<NodeId, std::vector<Place>> places_;
  std::vector<Footing> victims_;
};

}  // namespace

std::vector<Footing> displaceable_pods(const cache::NodeState& state, std::span<const PodSetShape> pod_sets) {
  const auto priority_of = [](const PodSetShape& set) { return set.pod->priority; };
  const auto may_preempt = [](const PodSetShape& set) { return set.pod->may_preempt; };
  if (pod_sets.empty() || !std::ranges::all_of(pod_sets, may_preempt)) return {};
  const std::int32_t priority = priority_of(*std::ranges::min_element(pod_sets, {}, priority_of));
  if (!state.cluster().has_unqueued_below(priority)) return {};

  std::vector<Footing> lesser;
  for (const NodeInfo& node : state.cluster().nodes()) {
    if (std::ranges::none_of(pod_sets, [&](const PodSetShape& set) { return suits(*set.pod, node); })) continue;
    for (const api::PodPtr& pod : node.pods) {
      if (!pod->workload.empty() || pod->priority >= priority || pod->meta.deleted) continue;
      if (!state.is_doomed(*pod) && !state.is_immovable(*pod)) lesser.push_back({pod, node.id});
    }
  }
  return lesser;
}

std::optional<Displacement> plan_displacing(cache::NodeState& state, std::span<const PodSetShape> pod_sets,
                                            const config::Scheduler& config) {
  cache::Trial trial(state.cluster());
  std::vector<Footing> absent;
  for (const auto& [tier, pods] : in_tiers(displaceable_pods(state, pod_sets), state.catalog())) {
    for (const auto& [pod, node] : pods) trial.remove_pod(pod, node);
    absent.insert(absent.end(), pods.begin(), pods.end());
    auto plan = plan_pods(state, pod_sets, config, favoured_places(state, pod_sets, absent, Favour::Free));
    if (!plan) continue;
    if (auto victims = Reprieve(state, pod_sets, *plan).run(absent))
      return Displacement{*std::move(plan), *std::move(victims)};
  }
  return std::nullopt;
}

void displace(cache::NodeState& state, std::span<const Footing> victims, const api::ObjectRef& workload,
              std::span<const Name> causes, std::vector<PodEviction>& evictions) {
  for (const auto& [pod, node] : victims) {
    state.doom(*pod, causes);
    evictions.push_back({.victim = pod, .preemptor = workload, .node = state.cluster()[node].name});
  }
}

}  // namespace berth::scheduler
