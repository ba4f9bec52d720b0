#include "scheduler/framework/capacity.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <tuple>
#include <utility>
#include <vector>

#include "scheduler/framework/node_search.h"

namespace berth::scheduler {
namespace {

using api::Total;
using cache::PodPlacement;

// How many copies of the pod fit into `slots` pod slots, and into what `amount_of` gives for each resource.
template <typename AmountOf>
std::int64_t copies_within(const api::Pod& pod, std::int64_t slots, AmountOf amount_of) {
  for (const auto& [resource, request] : pod.requests) {
    if (request == api::uncountable) return 0;
    if (request > 0) slots = std::min(slots, api::saturate(amount_of(resource)) / request);
  }
  return std::max<std::int64_t>(0, slots);
}

// For a node that has passed the filters, and so has devices for one copy at least.
std::int64_t copies_on(const NodeInfo& node, const CycleState& cycle) {
  const std::int64_t copies = copies_as_it_is(cycle.pod, node);
  const std::optional<cache::RequestCount> count = cycle.devices.tightest(node);
  return count ? std::min(copies, std::max<std::int64_t>(1, count->copies)) : copies;
}

std::int64_t copies_if_empty(const api::Pod& pod, const NodeInfo& node) {
  return copies_within(pod, node.max_pods, [&](const Name& resource) { return node.resource(resource).allocatable; });
}

bool repels_itself_by_host(const api::Pod& pod, cache::Cluster& cluster) {
  return std::ranges::any_of(pod.rules().affinity, [&](const api::AffinityTerm& term) {
    if (term.role != api::AffinityTerm::Role::Repels || term.topology_key != api::label::hostname) return false;
    const auto matcher = cache::PodMatcher::of(term, pod);
    return matcher && cluster.affinity().matches(*matcher, pod);
  });
}

Total requested_by(std::span<const PodPlacement> placements, const Name& resource) {
  Total sum = 0;
  for (const PodPlacement& placement : placements) sum += placement.pod->requests.get(resource);
  return sum;
}

// How many copies of the pod the node's devices could serve, without the pods that are `gone` and with those of holds.
std::int64_t copies_by_devices(cache::Cluster& cluster, const cache::DeviceFit& devices, NodeId node,
                               std::span<const api::Pod* const> gone, const Assumptions& assumptions) {
  cache::Trial trial(cluster);
  for (const api::PodPtr& pod : gone.empty() ? std::vector<api::PodPtr>() : cluster[node].pods) {
    if (std::ranges::count(gone, pod.get()) > 0) trial.remove_pod(pod, node);
  }
  for (const std::span<const PodPlacement> placements : assumptions.held) {
    for (const PodPlacement& held : on_node(placements, node)) trial.add_pod(held.pod, node);
  }
  const std::optional<cache::RequestCount> count = devices.tightest(cluster[node]);
  return count ? count->copies : largest_pod_set;
}

// How many copies of the pod the node could take. If `may_preempt`, unqueued pods of lower priority count as gone.
std::int64_t copies_assuming(cache::Cluster& cluster, const api::Pod& pod, const NodeInfo& node, bool may_preempt,
                             const Assumptions& assumptions) {
  std::vector<const api::Pod*> gone;
  for (const api::PodPtr& other : may_preempt || assumptions.is_gone ? node.pods : std::span<const api::PodPtr>()) {
    const bool is_lesser = may_preempt && other->workload.empty() && other->priority < pod.priority;
    if (is_lesser || (assumptions.is_gone && assumptions.is_gone(*other))) gone.push_back(other.get());
  }
  const auto copies_beside = [&](std::span<const std::span<const PodPlacement>> held) {
    return copies_within(pod, node.free_slots() + std::ssize(gone), [&](const Name& resource) {
      Total free = node.resource(resource).free();
      for (const api::Pod* other : gone) free += other->requests.get(resource);
      for (const std::span<const PodPlacement> placements : held)
        free -= requested_by(on_node(placements, node.id), resource);
      return free;
    });
  };
  // Try without the holds first: most nodes are too full anyway, and that is quicker to see.
  const std::int64_t copies = copies_beside({}) > 0 && suits(pod, node) && ReservationFilter(pod).check(node) == passes
                                  ? copies_beside(assumptions.held)
                                  : 0;
  if (copies == 0 || (node.pools.empty() && !pod.has_resource_claims())) return copies;
  const cache::DeviceFit devices(cluster.devices(), pod);
  return devices.allocates() ? std::min(copies, copies_by_devices(cluster, devices, node.id, gone, assumptions))
                             : copies;
}

// Sums the room on the hint's changed nodes from index `first` on, and drops repeats and nodes without room.
Total room_on_changed(cache::Cluster& cluster, cache::CapacityHint& hint, std::size_t first,
                      const Assumptions& assumptions) {
  const api::Pod& pod = *hint.pod;
  const bool may_preempt = pod.may_preempt && cluster.has_unqueued_below(pod.priority);

  Total room = 0;
  std::optional<NodeId> previous;
  auto kept = hint.changed.begin() + static_cast<std::ptrdiff_t>(first);
  std::sort(kept, hint.changed.end());
  for (const NodeId node : std::ranges::subrange(kept, hint.changed.end())) {
    if (std::exchange(previous, node) == node) continue;
    const std::int64_t copies = copies_assuming(cluster, pod, cluster[node], may_preempt, assumptions);
    room += copies;
    if (copies > 0) *kept++ = node;
  }
  hint.changed.erase(kept, hint.changed.end());
  return room;
}

struct CandidateSlot {
  double cost = 0;
  const NodeInfo* node = nullptr;
};

std::vector<NodeId> nodes_of(std::span<const PodPlacement> by_node) {
  std::vector<NodeId> nodes;
  for (const PodPlacement& placement : by_node) {
    if (nodes.empty() || nodes.back() != placement.node) nodes.push_back(placement.node);
  }
  return nodes;
}

// A slot for each copy of the pod that a node could take. Nodes that `favour` has no use for may be left out.
std::vector<CandidateSlot> slots_for(const Handle& handle, const cache::PodSetShape& set,
                                     std::span<const PodPlacement> absent, Favour favour) {
  const api::PodPtr pod = api::obeying(set.pod, handle.reserved.allowed);
  const Filters filters(handle.nodes, *pod);
  const Capacity capacity(filters);
  std::vector<CandidateSlot> slots;
  for (const NodeId id :
       favour == Favour::Vacated
           ? nodes_of(absent)
           : NodeSearch(handle.equivalence, pod, filters, handle.config.queued_scoring).open_nodes()) {
    const NodeInfo& node = handle.nodes.cluster()[id];
    const std::int64_t copies = std::min<std::int64_t>(capacity.now(node), set.count);
    for (std::int64_t copy = 1; copy <= copies; ++copy) {
      slots.push_back(
          {share_in_the_way(handle.nodes.cluster(), *set.pod, node, copy, on_node(absent, node.id)), &node});
    }
  }
  return slots;
}

}  // namespace

std::int64_t copies_as_it_is(const api::Pod& pod, const NodeInfo& node) {
  return copies_within(pod, node.free_slots(), [&](const Name& resource) { return node.resource(resource).free(); });
}

bool suits(const api::Pod& pod, const NodeInfo& node) {
  return node.node && copies_if_empty(pod, node) > 0 && NodeFilters<>(pod).check(node) == passes;
}

EmptyCapacity::EmptyCapacity(cache::Cluster& cluster, const api::Pod& pod)
    : pod_(pod),
      solitary_(!pod.rules().ports.empty() || repels_itself_by_host(pod, cluster)),
      devices_(cluster.devices(), pod) {}

std::int64_t EmptyCapacity::of(const NodeInfo& node) const {
  if (!suits(pod_, node)) return 0;
  const std::int64_t copies = solitary_ ? 1 : copies_if_empty(pod_, node);
  const std::optional<cache::RequestCount> count = devices_.tightest(node);
  return count ? std::min(copies, count->copies_if_empty) : copies;
}

// A node that only a spread constraint rejects still counts, since it passes again as the earlier pods spread out.
std::int64_t Capacity::now(const NodeInfo& node) const {
  if (!node.node || filters_.is_filled_by_nominees(node)) return 0;
  cache::Trial trial(filters_.cycle_state().nodes.cluster());
  filters_.add_nominees(node, trial);
  const FilterStatus rejection = filters_.check_held(node);
  if (rejection != passes && rejection != &SpreadFilter::skewed) return 0;
  return empty_.is_solitary() ? 1 : copies_on(node, filters_.cycle_state());
}

void Capacity::explain_when_full(const NodeInfo& node, Diagnosis& diagnosis) const {
  cache::Trial trial(filters_.cycle_state().nodes.cluster());
  filters_.add_nominees(node, trial);
  if (filters_.explain(node, diagnosis) != passes) return;
  if (!empty_.is_solitary()) {
    const std::int64_t copies = copies_on(node, filters_.cycle_state());
    filters_.local().get<ResourceFilter>().explain(node, diagnosis, copies);
    return filters_.local().get<DeviceFilter>().explain_when_full(node, diagnosis, copies);
  }
  diagnosis.add(filters_.cycle_state().pod.rules().ports.empty() ? PodAffinityFilter::repelled : HostPortFilter::taken);
}

// Adding to the old sum may count a node twice, which only overestimates. So recount only once the sum is enough.
bool may_fit(cache::Cluster& cluster, cache::CapacityHint& hint, const Assumptions& assumptions) {
  const bool is_plain = assumptions.held.empty() && !assumptions.is_gone;
  if (is_plain && hint.counted > 0) {
    hint.counted_room += room_on_changed(cluster, hint, hint.counted, assumptions);
    hint.counted = hint.changed.size();
    if (hint.counted_room < hint.missing) return false;
  }
  hint.counted_room = room_on_changed(cluster, hint, 0, assumptions);
  hint.counted = is_plain ? hint.changed.size() : 0;
  return hint.counted_room >= hint.missing;
}

cache::SelectedPods selected_for(std::span<const cache::CapacityHint> hints, cache::NodeState& nodes) {
  cache::SelectedPods selected;
  for (const cache::CapacityHint& hint : hints) {
    if (hint.minds_other_pods) Filters(nodes, *hint.pod).watch(selected);
  }
  return selected;
}

double share_in_the_way(cache::Cluster& cluster, const api::Pod& pod, const NodeInfo& node, std::int64_t copies,
                        std::span<const PodPlacement> absent) {
  const auto share = [](Total part, api::Amount whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<api::Amount>(1, whole));
  };
  double most = share(copies + std::ssize(node.pods) + std::ssize(absent) - node.max_pods, node.max_pods);
  for (const auto& [resource, request] : pod.requests) {
    const cache::NodeResource& amounts = node.resource(resource);
    const Total lacking = (Total{request} * copies) + requested_by(absent, resource) - amounts.free();
    if (request > 0) most = std::max(most, share(lacking, amounts.allocatable));
  }
  if (node.pools.empty()) return most;
  return std::max(most, cache::DeviceFit(cluster.devices(), pod).share_in_the_way(node, copies, absent));
}

cache::Plan favoured_nodes(const Handle& handle, std::span<const cache::PodSetShape> pod_sets,
                           std::span<const PodPlacement> absent, Favour favour) {
  std::vector<PodPlacement> by_node(absent.begin(), absent.end());
  std::ranges::sort(by_node, {}, &PodPlacement::node);
  cache::Plan favoured;
  for (const cache::PodSetShape& set : pod_sets) {
    std::vector<CandidateSlot> slots = slots_for(handle, set, by_node, favour);
    std::ranges::sort(slots, {},
                      [](const CandidateSlot& slot) { return std::tuple(std::max(0.0, slot.cost), slot.node->id); });
    const auto free = std::ranges::count_if(slots, [](const CandidateSlot& slot) { return slot.cost <= 0; });
    const auto enough = std::min<std::ptrdiff_t>(std::max<std::ptrdiff_t>(free, set.count), std::ssize(slots));
    const std::span<const CandidateSlot> all = slots;
    std::vector<Name>& names = favoured.pod_sets.emplace_back(set.name).nodes;
    for (const CandidateSlot& slot : favour == Favour::Free ? all.first(enough) : all.subspan(free))
      names.push_back(slot.node->name);
  }
  return favoured;
}

}  // namespace berth::scheduler
