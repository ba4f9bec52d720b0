#pragma once

#include <optional>
#include <set>
#include <vector>

#include "scheduler/framework/admission_context.h"
#include "scheduler/framework/decisions.h"

namespace berth::scheduler {

// The last resort of an unqueued pod: Workloads whose pods have a lower priority give way to it, each one whole.
class PodPreemptsWorkloads {
 public:
  bool has_work(Time now) const { return !pods.empty() || (!alarms_.empty() && alarms_.begin()->first <= now); }
  // Takes the `pods`, and finds victims for those that it can.
  void serve(const SchedulingContext& context, Decisions& decisions);
  // When a Workload that is in some pod's way has had its minimum run time, or a pod that it waits for is given up.
  std::optional<Time> next_alarm() const;

  // The pods for which evicting other pods is not enough.
  std::vector<api::PodPtr> pods;

 private:
  struct Choice {
    const cache::NodeInfo* node = nullptr;
    std::vector<api::PodPtr> victims;
  };

  bool is_backing_off(const api::Pod& pod, cache::NodeState& nodes, Time now);
  Choice choose(const api::PodPtr& pod, const SchedulingContext& context);

  std::set<std::pair<Time, api::ObjectKey>> alarms_;
};

}  // namespace berth::scheduler
