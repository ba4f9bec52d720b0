#include "scheduler/preemption/room_check.h"

#include <algorithm>

#include "scheduler/framework/filters.h"
#include "scheduler/gangs/resource_quota.h"

namespace berth::scheduler {
namespace {

using cache::ClusterEvent;

constexpr std::size_t most_rivals = 16;

// The waiting unqueued pods that could evict the Workload as soon as it is admitted. Another preemptor's victim stands
// for its replacement. A forecast has no rivals, since they will have been placed by the time that it is about.
std::vector<api::PodPtr> rivals_of(const AdmissionContext& context, std::span<const cache::PodSetShape> pod_sets,
                                   const RemovalTrial* removal) {
  if (!context.is_decision || pod_sets.empty() || context.queue().spec.min_runtime > Duration{}) return {};
  const std::int32_t lowest = cache::lowest_priority(pod_sets);
  std::vector<api::PodPtr> rivals = context.nodes.scheduling_queue().unplaced_above(lowest, most_rivals);
  for (const auto& [pod, node] : removal != nullptr ? removal->leaving() : std::span<const cache::PodPlacement>()) {
    const bool comes_back = pod->workload.empty() && pod->meta.controller && context.nodes.is_assumed_evicted(*pod);
    if (comes_back && pod->priority > lowest && rivals.size() < most_rivals) rivals.push_back(pod);
  }
  std::erase_if(rivals, [&](const api::PodPtr& pod) {
    return !pod->may_preempt || context.nodes.cluster().nominated_node(pod->meta.key) != nullptr;
  });
  return rivals;
}

// An elastic job's new pods may exist already, behind their gate, and a ResourceQuota has then counted them.
std::vector<cache::PodSetShape> not_made_yet(std::span<const cache::PodSetShape> pod_sets,
                                             const AdmissionContext& context) {
  std::vector<cache::PodSetShape> rest(pod_sets.begin(), pod_sets.end());
  if (!context.entry.growth) return rest;
  NameMap<std::int32_t> accounted = context.entry.growth->kept;
  for (cache::PodSetShape& set : rest) {
    const Name& name = set.pod->pod_set;
    const std::int32_t members = context.nodes.namespace_usage().members(context.entry.workload->gang(), name);
    const std::int32_t made = std::clamp(members - accounted.get(name), 0, set.count);
    accounted[name] += made;
    set.count -= made;
  }
  return rest;
}

// Moves each rival that fits on a node of the plan from the list to that node. Returns the last one moved, or null.
api::PodPtr place_rivals(std::vector<api::PodPtr>& rivals, const cache::Plan& plan, cache::NodeState& nodes,
                         cache::Trial& trial) {
  api::PodPtr last;
  std::erase_if(rivals, [&](const api::PodPtr& rival) {
    const Filters filters(nodes, *rival);
    for (const cache::Plan::PodSet& set : plan.pod_sets) {
      for (const Name& name : set.nodes) {
        const cache::NodeInfo& node = *nodes.cluster().find(name);
        if (filters.check(node) != passes) continue;
        trial.add_pod(last = rival, node.id);
        return true;
      }
    }
    return false;
  });
  return last;
}

}  // namespace

std::expected<cache::Plan, FitError> check_room(const AdmissionContext& context,
                                                std::span<const cache::PodSetShape> pod_sets,
                                                const RemovalTrial* removal, Wording wording) {
  const api::Workload& workload = *context.entry.workload;
  if (workload.has_pods_to_come() && has_resource_quota(context.nodes, workload.meta.key.ns)) {
    const auto departed = removal != nullptr ? removal->absent() : std::vector<cache::PodPlacement>();
    const ResourceQuotaCredit credit{departed, removal != nullptr && context.entry.nomination};
    if (auto refusal = resource_quota_refusal(context.nodes, workload, not_made_yet(pod_sets, context), credit)) {
      FitError refused{.cause = *std::move(refusal), .retry_on = ClusterEvent::ResourceQuota};
      // No ResourceQuota event tells of a placeholder that is given up, or of a pod that a forecast takes off.
      if (!context.is_decision || awaits_pods(context.nodes, workload.meta.key.ns))
        refused.retry_on |= ClusterEvent::RoomFreed;
      return std::unexpected(std::move(refused));
    }
  }
  const auto plan = [&] { return plan_for_admission(context.handle(), pod_sets, wording); };
  auto planned = plan();
  std::vector<api::PodPtr> rivals = planned ? rivals_of(context, pod_sets, removal) : std::vector<api::PodPtr>();
  if (rivals.empty()) return planned;

  cache::Trial trial(context.nodes.cluster());
  while (api::PodPtr rival = place_rivals(rivals, *planned, context.nodes, trial)) {
    planned = plan();
    if (planned) continue;
    return std::unexpected(
        FitError{.cause = std::move(planned.error().cause),
                 .retry_on = cache::node_local_events | ClusterEvent::PodAdded | ClusterEvent::AffinityChanged,
                 .rival = std::move(rival)});
  }
  return planned;
}

cache::Cause rival_remark(const api::Pod& rival, const AdmissionContext& context) {
  return cache::cause_naming(cache::Cause::Kind::RivalPod, rival.meta.key, context.entry.key().ns, "pod");
}

void await_room(cache::Inadmissibility& inadmissible, const FitError& no_room, const AdmissionContext& context) {
  cache::ClusterEvents hinted = no_room.capacity_hints.empty() ? cache::ClusterEvents() : cache::node_local_events;
  if (std::ranges::any_of(no_room.capacity_hints, &cache::CapacityHint::minds_other_pods)) hinted |= cache::pod_events;
  inadmissible.hints.events |= no_room.retry_on.without(hinted);
  if (no_room.rival) inadmissible.reason.remarks = {rival_remark(*no_room.rival, context)};
  inadmissible.hints.capacity.insert(inadmissible.hints.capacity.end(), no_room.capacity_hints.begin(),
                                     no_room.capacity_hints.end());
}

}  // namespace berth::scheduler
