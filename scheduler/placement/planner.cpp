#include "scheduler/placement/planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <tuple>
#include <vector>

#include "scheduler/placement/node_search.h"

namespace berth::scheduler {
namespace {

using namespace placement;
using cache::PodSetShape;
using Order = std::vector<const PodSetShape*>;

// As many pods as Kubernetes supports in a whole cluster.
constexpr std::int32_t largest_pod_set = 150'000;
// Larger pod sets are first checked by arithmetic.
constexpr std::int32_t small_pod_set = 64;
constexpr int most_group_starts = 16;

// Devices are scarcer than CPU, and CPU than memory.
auto size_of(const PodSetShape* set) {
  api::Total devices = 0;
  for (const auto& [name, amount] : set->pod->requests) devices += name.str().contains('/') ? amount : 0;
  return std::tuple(devices, set->pod->requests.get(api::resource::cpu), set->pod->requests.get(api::resource::memory));
}

Order largest_first(std::span<const PodSetShape> pod_sets) {
  Order order;
  for (const PodSetShape& set : pod_sets) {
    if (set.count > 0) order.push_back(&set);
  }
  std::ranges::sort(order, [](const PodSetShape* left, const PodSetShape* right) {
    return std::pair(size_of(right), left) < std::pair(size_of(left), right);
  });
  return order;
}

bool depends_on_other_pods(const PodSetShape& set) {
  const api::PodRules& rules = set.pod->rules();
  return !rules.affinity.empty() || !rules.spread.empty();
}

NoRoom refused(const PodSetShape& set, const Refusal& refusal) {
  return {fmt::format("pod set {}: {}", set.name.str(), refusal.message), refusal.wake_on};
}

// One attempt at a plan, which stands on the live state for as long as this does.
class Draft {
 public:
  Draft(cache::NodeState& state, config::NodeScoring scoring)
      : state_(state),
        cluster_(state.cluster()),
        scoring_(scoring),
        plan_{.revision = cluster_.revision()},
        trial_(cluster_) {}

  // Empty if all of it fits.
  std::optional<NoRoom> add_whole(const PodSetShape& set) {
    const Filters filters(state_, *set.pod);
    if (const auto& refusal = filters.refusal()) return refused(set, *refusal);
    if (auto failure = rule_out(set, filters)) return failure;

    const std::size_t start = trial_.steps();
    const bool starts_a_group = filters.wide().get<PodAffinityFilter>().starts_a_group();
    std::vector<NodeId> nodes = fill(set, filters, scoring_, {});
    if (std::ssize(nodes) < set.count) {
      NoRoom failure = no_room(set, std::to_string(nodes.size()), filters.diagnose());
      if (!starts_a_group || !start_elsewhere(set, filters, start, nodes)) return failure;
    }
    record(set, nodes);
    return std::nullopt;
  }

  void add_what_fits(const PodSetShape& set) { record(set, fill(set, Filters(state_, *set.pod), scoring_, {})); }

  cache::Plan take_plan() { return std::move(plan_); }

 private:
  std::vector<NodeId> fill(const PodSetShape& set, const Filters& filters, config::NodeScoring scoring,
                           std::span<const NodeId> excluded) {
    NodeSearch search(set.pod, filters, scoring, NodeSearch::smallest_sample);
    for (const NodeId id : excluded) search.exclude(id);
    std::vector<NodeId> nodes;
    while (std::ssize(nodes) < std::min(set.count, largest_pod_set)) {
      const NodeInfo* node = search.best();
      if (node == nullptr) break;
      trial_.add_pod(set.pod, node->id);
      nodes.push_back(node->id);
    }
    return nodes;
  }

  // The first pod chose a domain that is too small for those that must follow it. Tries the emptiest others.
  bool start_elsewhere(const PodSetShape& set, const Filters& filters, std::size_t start, std::vector<NodeId>& nodes) {
    std::vector<NodeId> tried;
    for (int attempt = 0; attempt < most_group_starts && !nodes.empty(); ++attempt) {
      tried.insert(tried.end(), nodes.begin(), nodes.end());
      trial_.rewind(start);
      nodes = fill(set, filters, config::NodeScoring::LeastAllocated, tried);
      if (std::ssize(nodes) == set.count) return true;
    }
    return false;
  }

  // Without placing any: whether the nodes' resources are too few for so many pods.
  std::optional<NoRoom> rule_out(const PodSetShape& set, const Filters& filters) const {
    if (set.count <= small_pod_set) return std::nullopt;
    const auto& resources = filters.local().get<ResourceFilter>();
    Diagnosis diagnosis(cluster_.node_count());
    api::Total most = 0;
    for (const NodeInfo& node : cluster_.nodes()) {
      if (!node.node || filters.local().explain(node, diagnosis) != passes) continue;
      const std::int64_t copies = resources.copies_on(node);
      resources.explain(node, diagnosis, copies);
      most += copies;
      if (most < set.count) continue;
      if (set.count <= largest_pod_set) return std::nullopt;
      return refused(set, {.message = fmt::format("Berth plans at most {} pods in a pod set.", largest_pod_set)});
    }
    return no_room(set, fmt::format("at most {}", api::saturate(most)), diagnosis);
  }

  NoRoom no_room(const PodSetShape& set, std::string_view fitted, const Diagnosis& diagnosis) const {
    // With more room, the pods before this one might have gone elsewhere.
    const Changes rearranging = trial_.steps() > 0 ? Changes(Change::RoomFreed) : Changes();
    return {.message = fmt::format("pod set {}: {} of {} pods fit on the nodes. For the next one, {}", set.name.str(),
                                   fitted, set.count, diagnosis.message(Diagnosis::Order::WithoutCounts)),
            .wake_on = diagnosis.wake_on() | rearranging};
  }

  void record(const PodSetShape& set, std::span<const NodeId> nodes) {
    std::vector<api::Name>& names = plan_.pod_sets.emplace_back(set.name).nodes;
    names.reserve(nodes.size());
    for (const NodeId id : nodes) names.push_back(cluster_[id].name);
  }

  cache::NodeState& state_;
  cache::Cluster& cluster_;
  config::NodeScoring scoring_;
  cache::Plan plan_;
  cache::Trial trial_;
};

struct Failure {
  Order::iterator set;
  NoRoom no_room;
};

std::expected<cache::Plan, Failure> plan_in_order(cache::NodeState& state, Order& order, config::NodeScoring scoring) {
  Draft draft(state, scoring);
  for (auto set = order.begin(); set != order.end(); ++set) {
    if (auto no_room = draft.add_whole(**set)) return std::unexpected(Failure{set, *std::move(no_room)});
  }
  return draft.take_plan();
}

// A pod set that found its nodes taken goes first. One that was first may need the others' pods, and goes last.
bool reorder(Order& order, Order::iterator failed) {
  if (failed != order.begin()) {
    std::rotate(order.begin(), failed, failed + 1);
    return true;
  }
  std::ranges::rotate(order, order.begin() + 1);
  return depends_on_other_pods(*order.back());
}

}  // namespace

std::expected<cache::Plan, NoRoom> plan_pods(cache::NodeState& state, std::span<const cache::PodSetShape> pod_sets,
                                             const config::Scheduler& config) {
  std::vector<PodSetShape> true_sets(pod_sets.begin(), pod_sets.end());
  for (PodSetShape& set : true_sets) set.pod = state.rooms().true_shape(set.pod);
  Order order = largest_first(true_sets);
  NoRoom first;
  for (std::size_t attempt = 1;; ++attempt) {
    auto outcome = plan_in_order(state, order, config.queued_scoring);
    if (outcome) return *std::move(outcome);
    const Failure& failure = outcome.error();
    if (attempt == 1) first = failure.no_room;
    first.wake_on |= failure.no_room.wake_on;
    if (attempt == order.size() || !reorder(order, failure.set)) return std::unexpected(std::move(first));
  }
}

cache::Plan plan_what_fits(cache::NodeState& state, std::span<const cache::PodSetShape> pod_sets,
                           const config::Scheduler& config) {
  Draft draft(state, config.queued_scoring);
  for (const PodSetShape* set : largest_first(pod_sets)) draft.add_what_fits(*set);
  return draft.take_plan();
}

}  // namespace berth::scheduler
