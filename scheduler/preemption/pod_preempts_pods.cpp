#include "scheduler/preemption/pod_preempts_pods.h"

#include <algorithm>
#include <tuple>

#include "scheduler/preemption/disruption_budgets.h"

namespace berth::scheduler {
namespace {

constexpr std::size_t fewest_candidates = 100;
// Makes every priority positive, so that more victims always cost more.
constexpr std::int64_t priority_offset = std::int64_t{1} << 31U;

struct CandidateNode {
  // Lower is better.
  auto cost() const {
    const api::Pod& dearest = *preemption.victims.front();
    std::int64_t sum = 0;
    for (const api::PodPtr& victim : preemption.victims) sum += victim->priority + priority_offset;
    return std::tuple(violations, dearest.priority, workloads_pods, sum, preemption.victims.size(),
                      -dearest.started.time_since_epoch(), preemption.node->name);
  }

  NodeVictims preemption;
  std::size_t violations = 0;
  // The pods of the Workloads that would be evicted, on all nodes.
  std::int64_t workloads_pods = 0;
};

api::ObjectKey workload_of(const api::Pod& pod) { return {pod.meta.key.ns, pod.workload}; }

std::vector<api::PodPtr> lesser_pods(const CycleState& cycle, const NodeInfo& node, const MayEvictWorkload& may_evict) {
  std::vector<api::PodPtr> lesser;
  for (const api::PodPtr& other : node.pods) {
    if (other->priority >= cycle.pod.priority) continue;
    if (!cycle.nodes.gangs().is_placed_member(*other) || (may_evict && may_evict(workload_of(*other))))
      lesser.push_back(other);
  }
  return lesser;
}

// Arithmetic rules out most nodes without a trial.
bool could_free_enough(const api::Pod& pod, const NodeInfo& node, std::span<const api::PodPtr> victims) {
  return std::ranges::all_of(pod.requests, [&](const api::Resources::Entry& request) {
    api::Total free = node.resource(request.first).free();
    for (const api::PodPtr& victim : victims) free += victim->requests.get(request.first);
    return request.second == 0 || request.second <= free;
  });
}

// Pods that are reprieved or evicted together: those of one Workload, or a single other pod.
struct VictimGroup {
  std::vector<api::PodPtr> pods;
  bool guarded = false;
  // The size of the pods' Workload. Zero for a single pod.
  std::int64_t workloads_pods = 0;
};

// In the order of reprieve: those that a disruption budget guards, then Workloads, then the others, each by importance.
std::vector<VictimGroup> victim_groups_of(std::vector<api::PodPtr> lesser, const CycleState& cycle) {
  std::ranges::sort(lesser, more_important);
  DisruptionBudgets budgets(cycle.nodes.catalog());
  std::vector<VictimGroup> groups;
  for (api::PodPtr& pod : lesser) {
    const bool held = cycle.nodes.gangs().is_placed_member(*pod);
    auto group = std::ranges::find_if(groups, [&](const VictimGroup& other) {
      return held && workload_of(*other.pods.front()) == workload_of(*pod);
    });
    if (group == groups.end()) group = groups.emplace(groups.end());
    if (held && group->pods.empty()) {
      for (const cache::GangPodSet& set : cycle.nodes.gangs().find(workload_of(*pod))->pod_sets)
        group->workloads_pods += set.count;
    }
    group->guarded |= !pod->is_template() && budgets.spend(*pod);
    group->pods.push_back(std::move(pod));
  }
  std::ranges::sort(groups, [](const VictimGroup& left, const VictimGroup& right) {
    const auto standing = [](const VictimGroup& group) { return std::pair(group.guarded, group.workloads_pods > 0); };
    return standing(left) != standing(right) ? standing(left) > standing(right)
                                             : more_important(left.pods.front(), right.pods.front());
  });
  return groups;
}

// Takes every pod of lower priority off the node, and then reprieves those that can stay.
std::optional<CandidateNode> try_node(const Filters& filters, const NodeInfo& node, const MayEvictWorkload& may_evict) {
  const CycleState& cycle = filters.cycle_state();
  std::vector<api::PodPtr> lesser = lesser_pods(cycle, node, may_evict);
  if (lesser.empty() || !could_free_enough(cycle.pod, node, lesser)) return std::nullopt;
  cache::Trial trial(cycle.nodes.cluster());
  if (!first_fit_among(filters, node, lesser, lesser.size() - 1, trial)) return std::nullopt;

  CandidateNode candidate{.preemption = {.node = &node}};
  std::vector<api::PodPtr>& victims = candidate.preemption.victims;
  for (const VictimGroup& group : victim_groups_of(std::move(lesser), cycle)) {
    for (const api::PodPtr& pod : group.pods) trial.add_pod(pod, node.id);
    if (filters.check(node) == passes) continue;
    trial.rewind(trial.steps() - group.pods.size());
    victims.insert(victims.end(), group.pods.begin(), group.pods.end());
    candidate.violations += group.guarded ? 1 : 0;
    candidate.workloads_pods += group.workloads_pods;
  }
  if (victims.empty()) return std::nullopt;
  std::ranges::sort(victims, more_important);
  return candidate;
}

}  // namespace

std::optional<std::size_t> first_fit_among(const Filters& filters, const NodeInfo& node,
                                           std::span<const api::PodPtr> victims, std::size_t start,
                                           cache::Trial& trial) {
  for (std::size_t index = 0; index < victims.size(); ++index) {
    trial.remove_pod(victims[index], node.id);
    if (index >= start && filters.check(node) == passes) return index;
  }
  return std::nullopt;
}

std::optional<NodeVictims> choose_victims(const Filters& filters, const MayEvictWorkload& may_evict) {
  const CycleState& cycle = filters.cycle_state();
  const cache::Cluster& cluster = cycle.nodes.cluster();
  if (!cluster.has_unqueued_below(cycle.pod.priority) && !cluster.has_queued_below(cycle.pod.priority))
    return std::nullopt;

  const std::span<const NodeInfo> nodes = cluster.nodes();
  const std::size_t enough = std::max(fewest_candidates, cluster.node_count() / 10);
  const std::size_t offset = cycle.pod.meta.key.name.hash() % nodes.size();
  std::optional<CandidateNode> best;
  std::size_t found = 0;
  for (std::size_t seen = 0; seen < nodes.size(); ++seen) {
    const NodeInfo& node = nodes[(offset + seen) % nodes.size()];
    if (!node.node || !preemption_may_help(filters.check(node))) continue;
    std::optional<CandidateNode> candidate = try_node(filters, node, may_evict);
    if (!candidate) continue;
    if (!best || candidate->cost() < best->cost()) best = std::move(candidate);
    if (++found >= enough && best->violations == 0) break;
  }
  return best ? std::optional(std::move(best->preemption)) : std::nullopt;
}

bool awaits_victims(const Filters& filters) {
  const CycleState& cycle = filters.cycle_state();
  const NodeInfo* node = cycle.nodes.cluster().nominated_node(cycle.pod.meta.key);
  if (node == nullptr || !preemption_may_help(filters.check(*node))) return false;
  return std::ranges::any_of(node->pods, [&](const api::PodPtr& other) {
    const bool is_victim = other->preempted || cycle.nodes.is_assumed_evicted(*other);
    return is_victim && cycle.nodes.is_leaving(*other) && other->priority < cycle.pod.priority;
  });
}

}  // namespace berth::scheduler
