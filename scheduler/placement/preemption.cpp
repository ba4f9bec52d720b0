#include "scheduler/placement/preemption.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>

namespace berth::scheduler::placement {
namespace {

constexpr std::size_t fewest_candidates = 100;
// Makes every priority count for something, so that more victims always cost more.
constexpr std::int64_t priority_offset = std::int64_t{1} << 31U;

struct Candidate {
  // Lower is better.
  auto cost() const {
    const api::Pod& dearest = *preemption.victims.front();
    std::int64_t sum = 0;
    for (const api::PodPtr& victim : preemption.victims) sum += victim->priority + priority_offset;
    return std::tuple(violations, dearest.priority, sum, preemption.victims.size(), -dearest.started.time_since_epoch(),
                      preemption.node->name);
  }

  Preemption preemption;
  std::size_t violations = 0;
};

bool more_important(const api::PodPtr& left, const api::PodPtr& right) {
  return std::tie(right->priority, left->started, left->meta.key) <
         std::tie(left->priority, right->started, right->meta.key);
}

std::vector<api::PodPtr> lesser_pods(const Subject& subject, const NodeInfo& node) {
  std::vector<api::PodPtr> lesser;
  for (const api::PodPtr& other : node.pods) {
    if (other->priority < subject.pod.priority && !subject.state.rooms().holds_for(*other)) lesser.push_back(other);
  }
  return lesser;
}

// Arithmetic rules out most nodes without a trial.
bool could_free_enough(const api::Pod& pod, const NodeInfo& node, std::span<const api::PodPtr> victims) {
  return std::ranges::all_of(pod.requests, [&](const api::Resources::Entry& request) {
    api::Total free = node.stock(request.first).free();
    for (const api::PodPtr& victim : victims) free += victim->requests.get(request.first);
    return request.second == 0 || request.second <= free;
  });
}

// The disruptions that each budget still allows, as one node's pods spend them.
class Budgets {
 public:
  explicit Budgets(const cache::Catalog& catalog) : catalog_(catalog) {}

  // Returns whether that breaks a budget.
  bool spend(const api::Pod& pod) {
    bool violates = false;
    for (const auto& [name, budget] : catalog_.all<api::PodDisruptionBudget>(pod.meta.key.ns)) {
      if (guards(*budget, pod) && ++spent_[budget.get()] > budget->allowed) violates = true;
    }
    return violates;
  }

 private:
  static bool guards(const api::PodDisruptionBudget& budget, const api::Pod& pod) {
    return !pod.meta.labels.empty() && budget.selector && !budget.selector->requirements.empty() &&
           budget.selector->matches(pod.meta.labels) &&
           std::ranges::find(budget.disrupted, pod.meta.key.name) == budget.disrupted.end();
  }

  const cache::Catalog& catalog_;
  std::unordered_map<const api::PodDisruptionBudget*, std::int32_t> spent_;
};

// Takes every lesser pod off, then reprieves whichever can stay: first those that a budget guards.
std::optional<Candidate> try_node(const Filters& filters, const NodeInfo& node) {
  const Subject& subject = filters.subject();
  std::vector<api::PodPtr> lesser = lesser_pods(subject, node);
  if (lesser.empty() || !could_free_enough(subject.pod, node, lesser)) return std::nullopt;
  cache::Trial trial(subject.state.cluster());
  if (!first_fit_among(filters, node, lesser, lesser.size() - 1, trial)) return std::nullopt;

  std::ranges::sort(lesser, more_important);
  Budgets budgets(subject.state.catalog());
  std::vector<api::PodPtr> guarded;
  std::vector<api::PodPtr> others;
  for (const api::PodPtr& pod : lesser) (budgets.spend(*pod) ? guarded : others).push_back(pod);

  std::vector<api::PodPtr> victims;
  const auto reprieve = [&](const api::PodPtr& pod) {
    trial.add_pod(pod, node.id);
    if (filters.check(node) == passes) return;
    trial.rewind(trial.steps() - 1);
    victims.push_back(pod);
  };
  std::ranges::for_each(guarded, reprieve);
  const std::size_t violations = victims.size();
  std::ranges::for_each(others, reprieve);
  if (victims.empty()) return std::nullopt;
  std::ranges::sort(victims, more_important);
  return Candidate{{&node, std::move(victims)}, violations};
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

std::optional<Preemption> choose_victims(const Filters& filters) {
  const Subject& subject = filters.subject();
  const cache::Cluster& cluster = subject.state.cluster();
  if (!cluster.has_pod_below(subject.pod.priority)) return std::nullopt;

  const std::span<const NodeInfo> nodes = cluster.nodes();
  const std::size_t enough = std::max(fewest_candidates, cluster.node_count() / 10);
  const std::size_t offset = subject.pod.meta.key.name.hash() % nodes.size();
  std::optional<Candidate> best;
  std::size_t found = 0;
  for (std::size_t seen = 0; seen < nodes.size(); ++seen) {
    const NodeInfo& node = nodes[(offset + seen) % nodes.size()];
    if (!node.node || !preemption_may_help(filters.check(node))) continue;
    std::optional<Candidate> candidate = try_node(filters, node);
    if (!candidate) continue;
    if (!best || candidate->cost() < best->cost()) best = std::move(candidate);
    if (++found >= enough && best->violations == 0) break;
  }
  return best ? std::optional(std::move(best->preemption)) : std::nullopt;
}

bool awaits_victims(const Filters& filters) {
  const Subject& subject = filters.subject();
  const NodeInfo* node = subject.state.cluster().nominated_node(subject.pod.meta.key);
  if (node == nullptr || !preemption_may_help(filters.check(*node))) return false;
  return std::ranges::any_of(node->pods, [&](const api::PodPtr& other) {
    const bool leaving = subject.state.is_doomed(*other) || (other->preempted && other->meta.deleted);
    return leaving && other->priority < subject.pod.priority;
  });
}

}  // namespace berth::scheduler::placement
