#include "scheduler/preemption/surplus.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "cache/quota/growth.h"
#include "scheduler/gangs/planned_pods.h"

namespace berth::scheduler {
namespace {

std::int32_t size_as_charged(const cache::WorkloadInfo& entry) {
  return cache::places_in(entry.as_charged(), *entry.admission(), entry.as_charged().pod_sets.front());
}

}  // namespace

// Growth that holds quota is charged for whatever its predecessor is not, so shrinking that would free nothing.
bool may_shrink(const cache::WorkloadInfo& entry) {
  const api::Workload& workload = *entry.workload;
  return workload.terms.min_pods && workload.slice && workload.pod_sets.size() == 1 && entry.has_taken_over() &&
         entry.accounting.holds_quota() && (entry.successor == nullptr || entry.successor->admission() == nullptr) &&
         size_as_charged(entry) >= workload.terms.min_pods;
}

Surplus::Surplus(const cache::WorkloadInfo& entry, const cache::NodeState& nodes,
                 std::span<const api::PodPtr> in_the_way)
    : least_(entry.workload->terms.min_pods.value()),
      most_(size_as_charged(entry)),
      in_order_(nodes.gangs().placements_of(entry.gang())) {
  std::erase_if(in_order_, [&](const cache::PodPlacement& each) { return nodes.will_free_room(*each.pod); });
  // Several terminating pods may each seem to keep the one place that is left.
  const auto stays = [](const cache::PodPlacement& each) { return !each.pod->meta.deleted; };
  std::int64_t places = most_ - std::ranges::count_if(in_order_, stays);
  std::erase_if(in_order_, [&](const cache::PodPlacement& each) { return !stays(each) && --places < 0; });
  const std::unordered_set<api::PodPtr> wanted(in_the_way.begin(), in_the_way.end());
  // A gang that gets smaller drops its last placeholders first.
  std::ranges::reverse(in_order_);
  const auto pods = std::ranges::find_if_not(in_order_, &api::Pod::is_template, &cache::PodPlacement::pod);
  std::ranges::sort(pods, in_order_.end(), std::greater{}, [&](const cache::PodPlacement& each) {
    return std::tuple(wanted.contains(each.pod), each.pod->meta.created, each.pod->meta.key.name.str());
  });
  const auto rest = std::find_if(pods, in_order_.end(), [&](const auto& each) { return !wanted.contains(each.pod); });
  blocking_ = static_cast<std::int32_t>(rest - in_order_.begin());
}

Shrink Surplus::down_to(std::int32_t count) const {
  return {count, {in_order_.begin(), in_order_.end() - std::min<std::ptrdiff_t>(count, std::ssize(in_order_))}};
}

std::optional<Shrink> Surplus::out_of_the_way() const {
  const std::int32_t count = std::min(most_, static_cast<std::int32_t>(in_order_.size()) - blocking_);
  return count >= least_ ? std::optional(down_to(count)) : std::nullopt;
}

cache::Usage freed_by(const Shrink& shrink, const cache::WorkloadInfo& entry) {
  const std::int32_t size = size_as_charged(entry);
  cache::Usage freed = entry.accounting.usage;
  for (auto& [key, amount] : freed) amount = amount / size * (size - shrink.count);
  return freed;
}

std::vector<api::PodPtr> pods_in_the_way(std::span<const cache::PodPlacement> victims,
                                         std::span<const cache::PodSetShape> pod_sets, const cache::Plan& plan,
                                         const cache::Cluster& cluster) {
  std::map<cache::NodeId, NameMap<api::Total>> taken;
  const auto take = [&](const api::Pod& pod, cache::NodeId node) {
    for (const auto& [resource, amount] : pod.requests) taken[node][resource] += amount;
  };
  for (const cache::PodSetShape& set : pod_sets) {
    for (const Name& node : plan.nodes_of(set.name)) take(*set.pod, cluster.find(node)->id);
  }
  std::vector<api::PodPtr> in_the_way;
  for (const cache::PodPlacement& each : victims) {
    if (!taken.contains(each.node)) continue;
    const auto fits = [&](const api::Resources::Entry& request) {
      return taken.at(each.node).get(request.first) + request.second <=
             cluster[each.node].resource(request.first).free();
    };
    std::ranges::all_of(each.pod->requests, fits) ? take(*each.pod, each.node) : in_the_way.push_back(each.pod);
  }
  return in_the_way;
}

void carry_out(const Shrink& shrink, const cache::WorkloadInfo& victim, cache::Preemption preemption,
               std::span<const Name> chain, const SchedulingContext& context, Decisions& decisions) {
  const api::ObjectRef preemptor =
      preemption.preemptor ? api::ref_of(*preemption.preemptor) : api::ref_of(*preemption.preempting_pod);
  // A restart can find the smaller size stored, and the pods still there.
  if (shrink.count < size_as_charged(victim))
    context.queues.shrink(victim.key(), shrink.count, std::move(preemption), chain, context.now);
  sync_placeholders(victim.key(), context.queues, context.nodes, context.now);
  for (const auto& [pod, node] : shrink.given_up) {
    if (pod->is_template() || context.nodes.is_leaving(*pod)) continue;
    context.nodes.assume_evicted(*pod);
    decisions.evictions.push_back({pod, preemptor, context.nodes.cluster()[node].name, true});
  }
}

}  // namespace berth::scheduler
