#include "scheduler/gangs/plan_attempt.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "scheduler/framework/capacity.h"
#include "scheduler/framework/node_search.h"
#include "scheduler/gangs/empty_nodes.h"

namespace berth::scheduler {
namespace {

using cache::PodSetShape;

// A larger pod set is first checked by arithmetic, and scores fewer nodes for each pod.
constexpr std::int32_t small_pod_set = 64;
constexpr std::size_t sample_for_large_sets = 8;
constexpr int most_group_starts = 16;

bool goes_by_domains(const PodSetGroup& group) {
  return group.front()->topology && (group.size() > 1 || !is_better_scored(*group.front()));
}

}  // namespace

PlanAttempt::PlanAttempt(const Handle& handle, std::span<const PodSetShape> pod_sets, config::NodeScoring scoring,
                         const cache::Plan& favoured, Wording wording)
    : handle_(handle),
      cluster_(handle.nodes.cluster()),
      pod_sets_(pod_sets),
      scoring_(scoring),
      favoured_(&favoured),
      wording_(wording),
      plan_{.revision = cluster_.revision()},
      trial_(cluster_) {
  for (const PodSetShape& set : pod_sets) plan_.pod_sets.emplace_back(set.name);
}

std::optional<PodSetFitError> PlanAttempt::add_whole(const PodSetGroup& group) {
  if (!goes_by_domains(group)) return add_by_score(*group.front());
  auto placed = place_in_domains(handle_, group, *favoured_, scoring_, wording_, trial_);
  if (!placed) return std::move(placed).error();
  for (std::size_t i = 0; i < group.size(); ++i) record(*group[i], (*placed)[i]);
  return std::nullopt;
}

// Never places part of a slice, or of a set that has yet to choose its domain: that could tie the rest to a bad domain.
void PlanAttempt::add_what_fits(const PodSetGroup& group) {
  const PodSetShape& set = *group.front();
  if (!goes_by_domains(group)) return record(set, fill(set, Filters(handle_.nodes, *set.pod), scoring_, {}));
  const std::optional<PodSetFitError> error = add_whole(group);
  const cache::TopologyNeed& need = *set.topology;
  const bool divisible = group.size() == 1 && need.request.slices.empty() && (need.anchor || !need.request.is_strict());
  if (!error || error->fitted == 0 || !divisible) return;
  const PodSetShape fewer{
      .name = set.name, .pod = set.pod, .count = static_cast<std::int32_t>(error->fitted), .topology = set.topology};
  if (const auto placed = place_in_domains(handle_, {&fewer}, *favoured_, scoring_, wording_, trial_))
    record(set, placed->front());
}

bool PlanAttempt::add_together(std::vector<PodSetGroup> groups, const cache::Plan& domain) {
  const cache::Plan* const usual = std::exchange(favoured_, &domain);
  const std::size_t start = trial_.steps();
  const auto is_added = [&](const PodSetGroup& group) {
    const std::size_t before = trial_.steps();
    if (!add_whole(group)) return true;
    trial_.rewind(before);
    return false;
  };
  while (std::erase_if(groups, is_added) > 0) continue;
  favoured_ = usual;
  if (!groups.empty()) trial_.rewind(start);
  return groups.empty();
}

std::optional<PodSetFitError> PlanAttempt::add_by_score(const PodSetShape& set) {
  const Filters filters(handle_.nodes, *set.pod);
  if (const auto& refusal = filters.pre_filter_error()) return PodSetFitError::refused(set, *refusal);
  const std::int64_t most = most_that_fit(set, filters);
  if (auto error = rule_out(set, filters, most)) return with_empty_nodes_checked(*std::move(error), filters);

  const std::size_t start = trial_.steps();
  const bool starts_a_group = filters.wide().starts_a_group();
  std::vector<NodeId> nodes = fill(set, filters, scoring_, {});
  if (std::ssize(nodes) < set.count) {
    PodSetFitError error = fall_short(set, filters, std::ssize(nodes));
    if (most < set.count) error.mark_short_of_room(most);
    if (!starts_a_group || !start_elsewhere(set, filters, start, nodes))
      return with_empty_nodes_checked(std::move(error), filters);
  }
  record(set, nodes);
  return std::nullopt;
}

std::vector<NodeId> PlanAttempt::fill(const PodSetShape& set, const Filters& filters, config::NodeScoring scoring,
                                      std::span<const NodeId> excluded) {
  const cache::DomainTree* tree = set.topology ? &cluster_.domains(set.topology->levels) : nullptr;
  const auto is_outside = [&](const NodeInfo& node) { return tree != nullptr && !tree->leaf_of(node.id); };
  std::vector<NodeId> nodes;
  const auto wants_more = [&] { return std::ssize(nodes) < std::min(set.count, largest_pod_set); };
  const auto take = [&](const NodeInfo& node) {
    trial_.add_pod(set.pod, node.id);
    nodes.push_back(node.id);
  };

  for (const Name& name : favoured_->nodes_of(set.name)) {
    const NodeInfo* node = wants_more() && excluded.empty() ? cluster_.find(name) : nullptr;
    if (node != nullptr && !is_outside(*node) && filters.check(*node) == passes) take(*node);
  }
  NodeSearch search(handle_.equivalence, set.pod, filters, scoring,
                    set.count > small_pod_set ? sample_for_large_sets : NodeSearch::smallest_sample);
  for (const NodeId id : excluded) search.exclude(id);
  while (const NodeInfo* node = wants_more() ? search.best() : nullptr) {
    if (is_outside(*node)) {
      search.exclude(node->id);
    } else {
      take(*node);
    }
  }
  if (tree != nullptr) std::ranges::sort(nodes, {}, [&](NodeId node) { return tree->leaf_of(node); });
  return nodes;
}

// For when the first pod chose a domain too small for the pods that must follow it. Tries the emptiest other nodes.
bool PlanAttempt::start_elsewhere(const PodSetShape& set, const Filters& filters, std::size_t start,
                                  std::vector<NodeId>& nodes) {
  std::vector<NodeId> tried;
  for (int attempt = 0; attempt < most_group_starts && !nodes.empty(); ++attempt) {
    tried.insert(tried.end(), nodes.begin(), nodes.end());
    trial_.rewind(start);
    nodes = fill(set, filters, config::NodeScoring::LeastAllocated, tried);
    if (std::ssize(nodes) == set.count) return true;
  }
  return false;
}

// By arithmetic, and no more than the set's count.
std::int64_t PlanAttempt::most_that_fit(const PodSetShape& set, const Filters& filters) const {
  const Capacity capacity(filters);
  std::int64_t most = 0;
  NodeSearch(handle_.equivalence, set.pod, filters, scoring_).any_open_node([&](NodeId id) {
    most += std::min<std::int64_t>(capacity.now(cluster_[id]), set.count - most);
    return most == set.count;
  });
  return most;
}

// Finds without placing any pod whether the set cannot fit. A small one is placed all the same if a user is to be told
// why, since that gives the more exact cause.
std::optional<PodSetFitError> PlanAttempt::rule_out(const PodSetShape& set, const Filters& filters,
                                                    std::int64_t most) const {
  const bool is_small = set.count <= small_pod_set;
  if (most < set.count && (wording_ == Wording::None || !is_small)) {
    PodSetFitError error = wording_ == Wording::None ? fall_short(set, filters, most) : too_many(set, filters, most);
    error.mark_short_of_room(most);
    return error;
  }
  if (set.count > largest_pod_set) {
    return PodSetFitError::refused(
        set, {.message = fmt::format("Berth plans at most {} pods in a pod set.", largest_pod_set)});
  }
  if (is_small || filters.wide().get<SpreadFilter>().spreads().empty()) return std::nullopt;
  const SpreadLimit limit(filters, NodeSearch(handle_.equivalence, set.pod, filters, scoring_).open_nodes());
  if (limit.most() >= set.count) return std::nullopt;
  return too_many(set, filters, limit.most(), &limit);
}

PodSetFitError PlanAttempt::too_many(const PodSetShape& set, const Filters& filters, std::int64_t most,
                                     const SpreadLimit* limit) const {
  const Capacity capacity(filters);
  Diagnosis diagnosis(cluster_.node_count());
  for (const NodeInfo& node : cluster_.nodes()) {
    if (!node.node) continue;
    if (limit != nullptr && limit->leaves_room_on(node)) {
      diagnosis.add(SpreadFilter::skewed);
    } else {
      capacity.explain_when_full(node, diagnosis);
    }
  }
  return PodSetFitError::short_of(set, most, {.kind = cache::Cause::Kind::TooManyPods}, diagnosis);
}

PodSetFitError PlanAttempt::fall_short(const PodSetShape& set, const Filters& filters, std::int64_t fitted) const {
  const Diagnosis diagnosis = NodeSearch(handle_.equivalence, set.pod, filters, scoring_).diagnose(wording_);
  if (wording_ == Wording::None) return PodSetFitError::unworded(set, fitted, diagnosis);
  return PodSetFitError::short_of(set, fitted, {.kind = cache::Cause::Kind::PodsDoNotFit}, diagnosis);
}

// Finding a flavor's few nodes among many takes longer than the plan that has just failed.
std::int64_t PlanAttempt::most_if_empty(const PodSetShape& set, const Filters& filters) const {
  if (set.topology || !set.pod->rules().affinity.empty() || filters.cycle_state().devices.allocates())
    return most_on_empty_nodes(handle_.nodes, set);
  EquivalenceClass& alike = *handle_.equivalence.class_of(set.pod, filters.cycle_state().devices);
  if (std::exchange(alike.node_changes, handle_.nodes.node_changes()) != handle_.nodes.node_changes() ||
      alike.fit_if_empty < set.count)
    alike.fit_if_empty = most_on_empty_nodes(handle_.nodes, set);
  return alike.fit_if_empty;
}

PodSetFitError PlanAttempt::with_empty_nodes_checked(PodSetFitError error, const Filters& filters) const {
  if (error.unresolvable) return error;
  const std::int64_t most = most_if_empty(*error.set, filters);
  // With more room, the pods that were planned earlier might have gone elsewhere.
  if (trial_.steps() > 0) error.retry_on |= ClusterEvent::RoomFreed;
  if (most < error.set->count) error.mark_unresolvable(most);
  return error;
}

void PlanAttempt::record(const PodSetShape& set, std::span<const NodeId> nodes) {
  std::vector<Name>& names = plan_.pod_sets[static_cast<std::size_t>(&set - pod_sets_.data())].nodes;
  names.clear();
  names.reserve(nodes.size());
  for (const NodeId id : nodes) names.push_back(cluster_[id].name);
}

}  // namespace berth::scheduler
