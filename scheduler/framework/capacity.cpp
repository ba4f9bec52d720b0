#include "scheduler/framework/capacity.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "scheduler/framework/node_search.h"

namespace berth::scheduler {
namespace {

using api::Total;
using cache::Footing;

// How many of the pod fit into `slots`, and into what `amount_of` gives for each resource.
template <typename AmountOf>
std::int64_t copies_within(const api::Pod& pod, std::int64_t slots, AmountOf amount_of) {
  for (const auto& [resource, request] : pod.requests) {
    if (request == api::uncountable) return 0;
    if (request > 0) slots = std::min(slots, api::saturate(amount_of(resource)) / request);
  }
  return std::max<std::int64_t>(0, slots);
}

std::int64_t copies_as_it_is(const api::Pod& pod, const NodeInfo& node) {
  return copies_within(pod, node.most_pods - std::ssize(node.pods),
                       [&](const Name& resource) { return node.stock(resource).free(); });
}

std::int64_t copies_if_empty(const api::Pod& pod, const NodeInfo& node) {
  return copies_within(pod, node.most_pods, [&](const Name& resource) { return node.stock(resource).allocatable; });
}

bool repels_itself_by_host(const api::Pod& pod, cache::Cluster& cluster) {
  return std::ranges::any_of(pod.rules().affinity, [&](const api::AffinityTerm& term) {
    if (term.role != api::AffinityTerm::Role::Repels || term.topology_key != api::label::hostname) return false;
    const auto matcher = cache::PodMatcher::of(term, pod);
    return matcher && cluster.neighbours().matches(*matcher, pod);
  });
}

// `footings` are sorted by node.
std::span<const Footing> on_node(std::span<const Footing> footings, NodeId node) {
  return std::ranges::equal_range(footings, node, {}, &Footing::node);
}

Total requested_by(std::span<const Footing> footings, const Name& resource) {
  Total sum = 0;
  for (const Footing& footing : footings) sum += footing.pod->requests.get(resource);
  return sum;
}

// Pods that it could displace count as gone.
std::int64_t copies_wished_for(const api::Pod& pod, const NodeInfo& node, bool may_displace, const Provisos& provisos) {
  std::vector<const api::Pod*> gone;
  for (const api::PodPtr& other : may_displace || provisos.is_gone ? node.pods : std::span<const api::PodPtr>()) {
    const bool is_lesser = may_displace && other->workload.empty() && other->priority < pod.priority;
    if (is_lesser || (provisos.is_gone && provisos.is_gone(*other))) gone.push_back(other.get());
  }
  const auto copies_beside = [&](std::span<const std::span<const Footing>> booked) {
    return copies_within(pod, node.most_pods - std::ssize(node.pods) + std::ssize(gone), [&](const Name& resource) {
      Total free = node.stock(resource).free();
      for (const api::Pod* other : gone) free += other->requests.get(resource);
      for (const std::span<const Footing> footings : booked) free -= requested_by(on_node(footings, node.id), resource);
      return free;
    });
  };
  // Most nodes are too full anyway, and that is quicker to see.
  return copies_beside({}) > 0 && suits(pod, node) ? copies_beside(provisos.booked) : 0;
}

// Of the wish's changed nodes from the `first` on. It drops their repeats, and those without room.
Total room_on_changed(const cache::Cluster& cluster, cache::RoomWish& wish, std::size_t first,
                      const Provisos& provisos) {
  const api::Pod& pod = *wish.pod;
  const bool may_displace = pod.may_preempt && cluster.has_unqueued_below(pod.priority);

  Total room = 0;
  std::optional<NodeId> previous;
  auto kept = wish.changed.begin() + static_cast<std::ptrdiff_t>(first);
  std::sort(kept, wish.changed.end());
  for (const NodeId node : std::span(kept, wish.changed.end())) {
    if (std::exchange(previous, node) == node) continue;
    const std::int64_t copies = copies_wished_for(pod, cluster[node], may_displace, provisos);
    room += copies;
    if (copies > 0) *kept++ = node;
  }
  wish.changed.erase(kept, wish.changed.end());
  return room;
}

struct Seat {
  double cost = 0;
  const NodeInfo* node = nullptr;
};

std::vector<NodeId> nodes_of(std::span<const Footing> by_node) {
  std::vector<NodeId> nodes;
  for (const Footing& footing : by_node) {
    if (nodes.empty() || nodes.back() != footing.node) nodes.push_back(footing.node);
  }
  return nodes;
}

// It may leave out those that `favour` has no use for.
std::vector<Seat> seats_for(cache::NodeState& state, const cache::PodSetShape& set, std::span<const Footing> absent,
                            Favour favour) {
  const Filters filters(state, *set.pod);
  const Capacity capacity(filters);
  std::vector<Seat> seats;
  for (const NodeId id : favour == Favour::Vacated
                             ? nodes_of(absent)
                             : NodeSearch(set.pod, filters, config::NodeScoring::MostAllocated).open_nodes()) {
    const NodeInfo& node = state.cluster()[id];
    const std::int64_t copies = std::min<std::int64_t>(capacity.now(node), set.count);
    for (std::int64_t copy = 1; copy <= copies; ++copy) {
      seats.push_back({share_in_the_way(*set.pod, node, copy, on_node(absent, node.id)), &node});
    }
  }
  return seats;
}

}  // namespace

bool suits(const api::Pod& pod, const NodeInfo& node) {
  return node.node && copies_if_empty(pod, node) > 0 &&
         Chain<CordonFilter, NodeNameFilter, TaintFilter, NodeAffinityFilter>(pod).check(node) == passes;
}

EmptyCapacity::EmptyCapacity(cache::Cluster& cluster, const api::Pod& pod)
    : pod_(pod), solitary_(!pod.rules().ports.empty() || repels_itself_by_host(pod, cluster)) {}

std::int64_t EmptyCapacity::of(const NodeInfo& node) const {
  if (!suits(pod_, node)) return 0;
  return solitary_ ? 1 : copies_if_empty(pod_, node);
}

// A node that is skewed opens again as the pods before it spread out.
std::int64_t Capacity::now(const NodeInfo& node) const {
  if (!node.node) return 0;
  cache::Trial trial(filters_.subject().state.cluster());
  filters_.add_nominees(node, trial);
  const Rejection rejection = filters_.check_held(node);
  if (rejection != passes && rejection != &SpreadFilter::skewed) return 0;
  return empty_.is_solitary() ? 1 : copies_as_it_is(filters_.subject().pod, node);
}

void Capacity::explain_when_full(const NodeInfo& node, Diagnosis& diagnosis) const {
  cache::Trial trial(filters_.subject().state.cluster());
  filters_.add_nominees(node, trial);
  if (filters_.explain(node, diagnosis) != passes) return;
  const auto& resources = filters_.local().get<ResourceFilter>();
  if (!empty_.is_solitary()) return resources.explain(node, diagnosis, copies_as_it_is(filters_.subject().pod, node));
  diagnosis.add(filters_.subject().pod.rules().ports.empty() ? PodAffinityFilter::repelled : HostPortFilter::taken);
}

// A node that is counted twice only makes the sum too high, so all are counted afresh only once it is high enough.
bool could_grant(const cache::Cluster& cluster, cache::RoomWish& wish, const Provisos& provisos) {
  const bool is_plain = provisos.booked.empty() && !provisos.is_gone;
  if (is_plain && wish.counted > 0) {
    wish.counted_room += room_on_changed(cluster, wish, wish.counted, provisos);
    wish.counted = wish.changed.size();
    if (wish.counted_room < wish.missing) return false;
  }
  wish.counted_room = room_on_changed(cluster, wish, 0, provisos);
  wish.counted = is_plain ? wish.changed.size() : 0;
  return wish.counted_room >= wish.missing;
}

double share_in_the_way(const api::Pod& pod, const NodeInfo& node, std::int64_t copies,
                        std::span<const Footing> absent) {
  const auto share = [](Total part, api::Amount whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<api::Amount>(1, whole));
  };
  double most = share(copies + std::ssize(node.pods) + std::ssize(absent) - node.most_pods, node.most_pods);
  for (const auto& [resource, request] : pod.requests) {
    const cache::Stock& stock = node.stock(resource);
    const Total lacking = (Total{request} * copies) + requested_by(absent, resource) - stock.free();
    if (request > 0) most = std::max(most, share(lacking, stock.allocatable));
  }
  return most;
}

cache::Plan favoured_places(cache::NodeState& state, std::span<const cache::PodSetShape> pod_sets,
                            std::span<const Footing> absent, Favour favour) {
  std::vector<Footing> by_node(absent.begin(), absent.end());
  std::ranges::sort(by_node, {}, &Footing::node);
  cache::Plan favoured;
  for (const cache::PodSetShape& set : pod_sets) {
    std::vector<Seat> seats = seats_for(state, set, by_node, favour);
    std::ranges::sort(seats, {}, [](const Seat& seat) { return std::tuple(std::max(0.0, seat.cost), seat.node->id); });
    const auto free = std::ranges::count_if(seats, [](const Seat& seat) { return seat.cost <= 0; });
    const auto enough = std::min<std::ptrdiff_t>(std::max<std::ptrdiff_t>(free, set.count), std::ssize(seats));
    const std::span<const Seat> all = seats;
    std::vector<Name>& names = favoured.pod_sets.emplace_back(set.name).nodes;
    for (const Seat& seat : favour == Favour::Free ? all.first(enough) : all.subspan(free))
      names.push_back(seat.node->name);
  }
  return favoured;
}

}  // namespace berth::scheduler
