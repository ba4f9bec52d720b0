#include "scheduler/preemption/pod_preempts_workloads.h"

#include <algorithm>

#include "scheduler/gangs/planned_pods.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/preemption/disturbance.h"
#include "scheduler/preemption/pod_preempts_pods.h"
#include "scheduler/preemption/victims.h"

namespace berth::scheduler {
namespace {

// Unless it can shrink, leaves it to the job to stop its pods. Deleting them here would count as failures of the job.
void take_from(const cache::WorkloadInfo& owner, std::span<const api::PodPtr> victims, const api::PodPtr& pod,
               const SchedulingContext& context, Decisions& decisions) {
  cache::NodeState& nodes = context.nodes;
  cache::Preemption preemption{.reason = preempted::by_pod, .preempting_pod = pod};
  const auto chain = nodes.preemption_chains().of(*pod);
  if (const auto shrink = may_shrink(owner) ? Surplus(owner, nodes, victims).out_of_the_way() : std::nullopt)
    return carry_out(*shrink, owner, std::move(preemption), chain, context, decisions);
  context.queues.preempt(owner.key(), std::move(preemption), chain, context.now);
  sync_placeholders(owner.key(), context.queues, nodes, context.now);
  for (const cache::PodPlacement& member : nodes.gangs().placements_of(owner.gang())) nodes.assume_evicted(*member.pod);
}

// A Workload's pods on a node are chosen together, but one that can shrink keeps those that are not in the way.
std::vector<api::PodPtr> without_spared_pods(const NodeVictims& chosen, const Filters& filters,
                                             const SchedulingContext& context) {
  cache::Trial trial(context.nodes.cluster());
  for (const api::PodPtr& victim : chosen.victims) trial.remove_pod(victim, chosen.node->id);
  std::vector<api::PodPtr> victims;
  for (const api::PodPtr& victim : chosen.victims) {
    if (context.nodes.gangs().is_placed_member(*victim) && may_shrink(*context.queues.owner_of(*victim))) {
      trial.add_pod(victim, chosen.node->id);
      if (filters.check(*chosen.node) == passes) continue;
      trial.rewind(trial.steps() - 1);
    }
    victims.push_back(victim);
  }
  return victims;
}

}  // namespace

void PodPreemptsWorkloads::serve(const SchedulingContext& context, Decisions& decisions) {
  cache::NodeState& nodes = context.nodes;
  const Time now = context.now;
  for (; !alarms_.empty() && alarms_.begin()->first <= now; alarms_.erase(alarms_.begin())) {
    nodes.scheduling_queue().activate(alarms_.begin()->second);
  }
  for (const api::PodPtr& pod : std::exchange(pods, {})) {
    if (!nodes.scheduling_queue().contains(pod->meta.key) || nodes.cluster().nominated_node(pod->meta.key) != nullptr)
      continue;
    if (is_backing_off(*pod, nodes, now)) continue;
    const auto [node, victims] = choose(pod, context);
    if (node == nullptr) continue;
    nodes.nominate(pod, node);
    nodes.note_round(*pod, victims);
    for (const api::PodPtr& victim : victims) {
      if (nodes.gangs().is_placed_member(*victim)) {
        if (!nodes.will_free_room(*victim))
          take_from(*context.queues.owner_of(*victim), victims, pod, context, decisions);
      } else if (!victim->is_template() && !nodes.is_assumed_evicted(*victim)) {
        nodes.assume_evicted(*victim, nodes.preemption_chains().of(*pod));
        decisions.evictions.push_back({.victim = victim, .preemptor = api::ref_of(*pod), .node = node->name});
      }
    }
    nodes.scheduling_queue().note_nominated(pod->meta.key);
    // Try the pod again, so that its status shows the nomination.
    if (!victims.empty()) nodes.scheduling_queue().activate(pod->meta.key);
  }
}

bool PodPreemptsWorkloads::is_backing_off(const api::Pod& pod, cache::NodeState& nodes, Time now) {
  std::optional<Time>& until = nodes.scheduling_queue().preempting(pod.meta.key).backoff_until;
  if (!until) {
    until = now + nodes.preemption_chains().backoff_of(pod, now);
    if (until > now) alarms_.emplace(*until, pod.meta.key);
  }
  return until > now;
}

// Chooses no victims if the pods that are leaving anyway will free enough room.
PodPreemptsWorkloads::Choice PodPreemptsWorkloads::choose(const api::PodPtr& pod, const SchedulingContext& context) {
  const auto& [queues, nodes, equivalence, holds, config, now] = context;
  const RemovalTrial removal(context, true);
  const HoldsInForce in_force(nodes.cluster(), holds);
  const api::PodPtr wary = obeying_reservations(pod, holds.reserved_for({}, now));
  const Filters filters(nodes, *wary);
  const auto has_room = [&](const cache::NodeInfo& node) { return node.node && filters.check(node) == passes; };
  // The PodScheduler keeps a nomination only while victims are leaving its node.
  for (const auto& [leaving_pod, id] : removal.absent()) {
    const cache::NodeInfo& node = nodes.cluster()[id];
    if (nodes.is_assumed_evicted(*leaving_pod) && leaving_pod->priority < pod->priority && has_room(node))
      return {.node = &node};
  }
  if (std::ranges::any_of(nodes.cluster().nodes(), has_room)) {
    if (const auto overdue = removal.next_overdue()) alarms_.emplace(*overdue, pod->meta.key);
    return {};
  }

  std::optional<Time> protected_until;
  auto preemption = choose_victims(filters, [&](const api::ObjectKey& workload) {
    const cache::WorkloadInfo* entry = queues.owner_of(workload);
    const auto until = entry == nullptr ? std::nullopt : safe_until(*entry, queues.catalog(), now);
    if (until > now) protected_until = std::min(*until, protected_until.value_or(*until));
    return entry != nullptr && until <= now;
  });
  if (preemption) return {preemption->node, without_spared_pods(*preemption, filters, context)};
  if (protected_until) alarms_.emplace(*protected_until, pod->meta.key);
  return {};
}

std::optional<Time> PodPreemptsWorkloads::next_alarm() const {
  return alarms_.empty() ? std::nullopt : std::optional(alarms_.begin()->first);
}

}  // namespace berth::scheduler
