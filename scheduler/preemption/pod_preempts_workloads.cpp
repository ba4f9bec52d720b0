#include "scheduler/preemption/pod_preempts_workloads.h"

#include <algorithm>

#include "scheduler/gangs/planned_pods.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/preemption/candidates.h"
#include "scheduler/preemption/pod_preempts_pods.h"

namespace berth::scheduler {
namespace {

// Leaves it to the job to stop its pods. Deleting them here would count against the job as failures.
void evict_whole(const api::ObjectKey& workload, const api::PodPtr& pod, cache::QueueState& queues,
                 cache::NodeState& nodes, Time now) {
  queues.preempt(workload, {.reason = preempted::by_pod, .preempting_pod = pod}, nodes.preemption_chains().of(*pod),
                 now);
  sync_placeholders(workload, queues, nodes, now);
  for (const cache::PodPlacement& member : nodes.gangs().placements_of(workload)) nodes.assume_evicted(*member.pod);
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
        evict_whole({victim->meta.key.ns, victim->workload}, pod, context.queues, nodes, now);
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
    const cache::WorkloadInfo* entry = queues.find(workload);
    const auto until = entry == nullptr ? std::nullopt : safe_until(*entry, queues.catalog(), now);
    if (until > now) protected_until = std::min(*until, protected_until.value_or(*until));
    return entry != nullptr && until <= now;
  });
  if (preemption) return {preemption->node, std::move(preemption->victims)};
  if (protected_until) alarms_.emplace(*protected_until, pod->meta.key);
  return {};
}

std::optional<Time> PodPreemptsWorkloads::next_alarm() const {
  return alarms_.empty() ? std::nullopt : std::optional(alarms_.begin()->first);
}

}  // namespace berth::scheduler
