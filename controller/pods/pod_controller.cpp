#include "controller/pods/pod_controller.h"

#include <algorithm>
#include <utility>

#include "controller/framework/metric_notes.h"

namespace berth::controller {
namespace {

// A template's claim is made a moment after its pod, which need not be told that it lacks one.
Duration patience_with(const api::Pod& pod, Time now) {
  constexpr Duration claim_delay = std::chrono::seconds{3};
  return pod.has_resource_claims() ? std::clamp<Duration>(pod.meta.created + claim_delay - now, {}, claim_delay)
                                   : Duration{};
}

}  // namespace

PodController::PodController(ControllerContext& ctx, scheduler::Scheduler& scheduler, DeviceEventHandlers& devices,
                             pods::PodEventHandler::Hooks hooks, std::function<bool(const api::Pod&)> awaits_workload,
                             pods::FailureWatch::Warn warn)
    : ctx_(ctx),
      handlers_(ctx, scheduler.cache(), devices),
      condition_writer_(ctx, handlers_),
      pod_handler_(ctx, handlers_, condition_writer_, std::move(hooks)),
      failures_(ctx, handlers_, std::move(warn)),
      deallocator_(ctx, handlers_),
      binder_(ctx, handlers_, pod_handler_, condition_writer_, failures_, deallocator_),
      evictor_(ctx, handlers_, std::move(awaits_workload)),
      steered_(ctx, handlers_),
      node_keeper_(ctx, handlers_.nodes, scheduler) {}

void PodController::start() {
  pod_handler_.start();
  condition_writer_.start();
  binder_.start();
  deallocator_.start();
  evictor_.start();
  failures_.start();
  steered_.start();
  node_keeper_.start();
  metrics::show_placement(ctx_, handlers_.nodes, handlers_.pods);
  activate_all_later();
}

// Within one step a pod can fail and then find a node, but never the other way round, so failures go first.
void PodController::carry_out(scheduler::Decisions& decisions) {
  for (scheduler::PendingPod& pending : decisions.pending_pods) {
    const Duration patience = patience_with(*pending.pod, ctx_.loop.wall_time());
    condition_writer_.report(std::move(pending), patience);
  }
  for (scheduler::Binding& binding : decisions.bindings) binder_.add(std::move(binding));
  for (auto& claim : decisions.deallocations) deallocator_.add(std::move(claim));
  for (scheduler::PodEviction& eviction : decisions.evictions) evictor_.add(std::move(eviction));
  if (decisions.admits_several_pod_sets) node_keeper_.note_admission();
}

// An unschedulable pod is retried only for events that bear on what rejects it. Rarely, another one lets it preempt.
void PodController::activate_all_later() {
  next_activation_ = ctx_.loop.after(std::chrono::minutes{5}, [this] {
    handlers_.edit([this](cache::NodeState& state) {
      state.scheduling_queue().activate_all();
      // A standby runs no cycle that would take the events, and has no inadmissible Workload that they could help.
      if (!ctx_.may_act()) state.take_events();
    });
    activate_all_later();
  });
}

}  // namespace berth::controller
