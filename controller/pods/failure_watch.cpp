#include "controller/pods/failure_watch.h"

#include <fmt/core.h>

#include <utility>

namespace berth::controller::pods {

using FailureKind = cache::NodeFailure::Kind;

FailureWatch::FailureWatch(ControllerContext& ctx, NodeEventHandlers& handlers, Warn warn)
    : ctx_(ctx),
      handlers_(handlers),
      warn_(std::move(warn)),
      failed_(ctx.informers, {.field_selector = "status.phase=Failed", .stage = std::nullopt}) {
  failed_.on_change([this](const auto& before, const auto& after) {
    if (started_ && !before && !after->was_stopped) note_failed_pod(*after);
  });
}

void FailureWatch::note_failed_binding(const scheduler::Binding& binding, std::string_view why) {
  const api::Pod& pod = *binding.pod;
  note({FailureKind::Binding, binding.node, {pod.meta.key.ns, pod.workload}},
       fmt::format("Pod {} could not be bound to node {}: {}", pod.meta.key.name.str(), binding.node.str(), why));
}

void FailureWatch::note_failed_pod(const api::FailedPod& pod) {
  const api::ObjectKey workload{pod.meta.key.ns, pod.workload};
  const std::string_view node = pod.node_name.str();
  if (pod.rejection.empty()) {
    return note({FailureKind::Crash, pod.node_name, workload},
                fmt::format("{} of its pods have failed on node {}", cache::NodeFailures::patience, node));
  }
  // The kubelet's other reasons, such as OutOfcpu, are about the one pod.
  const bool is_the_nodes_fault = pod.rejection.str() == "UnexpectedAdmissionError";
  note({is_the_nodes_fault ? FailureKind::Breakdown : FailureKind::Rejection, pod.node_name, workload},
       fmt::format("Node {} rejected pod {}: {}", node, pod.meta.key.name.str(), pod.rejection.str()));
}

void FailureWatch::note(const cache::NodeFailure& failure, std::string_view what_happened) {
  cache::NodeFailures::Verdict verdict;
  handlers_.edit([&](cache::NodeState& state) {
    // A standby runs no cycle that would do this.
    state.expire_failures(ctx_.loop.wall_time());
    verdict = state.note_failure(failure, ctx_.loop.wall_time());
  });
  if (!verdict.moves) return;
  const std::string outcome =
      verdict.barred_until ? fmt::format("Its pods keep off that node until {}", format_time(*verdict.barred_until))
                           : "Its places there move to other nodes, if any will do";
  warn_({failure.workload, "NodeAvoided", cache::join_sentences(what_happened, outcome)});
}

}  // namespace berth::controller::pods
