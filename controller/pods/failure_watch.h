#pragma once

#include <functional>
#include <string>

#include "api/core/failed_pod.h"
#include "controller/pods/node_event_handlers.h"
#include "scheduler/framework/decisions.h"

namespace berth::controller::pods {

// Tells the SchedulerCache of pods that fail on their nodes, and a Workload of the nodes that it leaves for that.
class FailureWatch {
 public:
  using Warn = std::function<void(scheduler::WorkloadWarning)>;

  FailureWatch(ControllerContext& ctx, NodeEventHandlers& handlers, Warn warn);

  // Earlier failures are not counted, since nothing says how long ago they were.
  void start() { started_ = true; }
  void note_failed_binding(const scheduler::Binding& binding, std::string_view why);

 private:
  void note_failed_pod(const api::FailedPod& pod);
  void note(const cache::NodeFailure& failure, std::string_view what_happened);

  ControllerContext& ctx_;
  NodeEventHandlers& handlers_;
  Warn warn_;
  // The other watch of pods shows that one has ended, but not how.
  informers::Informer<api::FailedPod> failed_;
  bool started_ = false;
};

}  // namespace berth::controller::pods
