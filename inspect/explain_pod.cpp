#include <fmt/core.h>

#include <algorithm>

#include "inspect/explanation.h"
#include "inspect/survey.h"

namespace berth::inspect {
namespace {

using When = Explanation::StartEstimate::When;

Verdict stored_verdict(const api::Pod& pod) {
  const bool unschedulable = pod.waiting_reason.str() == scheduler::waiting_reason::unschedulable;
  return {unschedulable ? State::Unschedulable : State::Waiting,
          pod.waiting_message.empty() ? "Its scheduler has not said why" : pod.waiting_message.string()};
}

// The last decision about the pod. Null if there is none.
template <typename Decision>
const Decision* last_about(const api::Pod& pod, const std::vector<Decision>& decisions) {
  const auto found = std::find_if(decisions.rbegin(), decisions.rend(),
                                  [&](const Decision& each) { return each.pod->meta.key == pod.meta.key; });
  return found == decisions.rend() ? nullptr : &*found;
}

// Until the trial ends, takes back the binding and those that followed it.
void unbind_from(const scheduler::Binding& first, const scheduler::Decisions& decisions, const cache::Cluster& nodes,
                 cache::Trial& trial) {
  for (const scheduler::Binding& binding : std::span(&first, std::to_address(decisions.bindings.end()))) {
    const cache::NodeInfo& node = *nodes.find(binding.node);
    const auto assumed =
        std::ranges::find(node.pods, binding.pod->meta.key, [](const api::PodPtr& each) { return each->meta.key; });
    if (assumed != node.pods.end()) trial.remove_pod(api::PodPtr(*assumed), node.id);
  }
}

// Does nothing for a pod that the survey has not tried.
void add_decision(Survey& survey, const api::PodPtr& pod, const Viewer& viewer, Explanation& out) {
  const ClusterSnapshot& cluster = survey.cluster();
  scheduler::Snapshot& snapshot = survey.settled();
  cache::NodeState& nodes = snapshot.nodes;
  const scheduler::Decisions& decisions = survey.dry_run().decisions();
  cache::Trial before(nodes.cluster());
  if (const scheduler::Binding* binding = last_about(*pod, decisions.bindings)) {
    out.verdict = {State::CanStart, fmt::format("Node {} has room for it", binding->node.str())};
    out.start = {When::Now, cluster.now};
    unbind_from(*binding, decisions, nodes.cluster(), before);
  } else if (const scheduler::PendingPod* notice = last_about(*pod, decisions.pending_pods)) {
    const bool unschedulable = notice->reason == scheduler::waiting_reason::unschedulable;
    out.verdict = Verdict::of(unschedulable ? State::Unschedulable : State::Waiting, viewer.read(*notice->why));
    out.victims = victims_of(pod->meta.uid, survey, viewer);
    if (nodes.cluster().nominated_node(pod->meta.key) != nullptr) {
      out.verdict.state = State::Preempting;
      out.start = {.when = When::AfterEvictions};
    }
  } else if (!nodes.scheduling_queue().contains(pod->meta.key)) {
    return;
  }
  // For a Workload's pod, a table of nodes would show the room that is held for the pod as being in its way.
  if (!pod->workload.empty() && out.verdict.state != State::Unschedulable) return;
  const scheduler::HoldLedger& holds = snapshot.context_at(cluster.now).holds;
  const scheduler::HoldsInForce in_force(nodes.cluster(), holds);
  const cache::Gang* gang = nodes.gangs().find({pod->meta.key.ns, pod->workload});
  Rejections rejections =
      rejections_of(nodes, pod, holds.reserved_for(gang != nullptr ? gang->tenure : cache::Tenure(), cluster.now));
  out.nodes.push_back({.pods = 1, .fitting = rejections.passing.empty() ? 0 : 1, .rejections = std::move(rejections)});
}

}  // namespace

void explain_pod(Survey& survey, const api::PodPtr& pod, const Viewer& viewer, Explanation& out) {
  const ClusterSnapshot& cluster = survey.cluster();
  out.since = out.submitted && pod->node_name.empty() ? std::optional(pod->meta.created) : std::nullopt;
  if (!pod->node_name.empty()) {
    const bool evicted = out.verdict.state == State::Evicted;
    if (evicted) out.remarks.push_back("Its Workload is evicted: " + out.verdict.message);
    out.verdict = {State::Bound,
                   fmt::format("It is {} node {}", pod->meta.deleted ? "leaving" : "on", pod->node_name.str())};
    return;
  }
  if (pod->gated) {
    out.verdict = {State::Gated, "No scheduler looks at it until its spec.schedulingGates are removed"};
    return;
  }
  out.verdict = stored_verdict(*pod);
  if (pod->scheduler_name != cluster.config.scheduler.name) {
    const std::string_view scheduler = pod->scheduler_name.empty() ? "default-scheduler" : pod->scheduler_name.str();
    const std::string whose = fmt::format("It is for {} to bind, not for Berth.", scheduler);
    if (out.submitted) return out.remarks.push_back(whose);
    out.verdict = {State::NotQueued, whose};
    return;
  }
  if (!out.submitted)
    out.verdict = {State::Unknown, "You may not see enough of the cluster to tell if a node has room"};
  const bool sees_enough =
      cluster.access == ClusterSnapshot::ListAccess::Nodes && (cluster.caveats.missing.empty() || !pod->has_claims());
  if (sees_enough) add_decision(survey, pod, viewer, out);
}

}  // namespace berth::inspect
