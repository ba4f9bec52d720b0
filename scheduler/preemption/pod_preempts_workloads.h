#pragma once

#include <optional>
#include <set>
#include <vector>

#include "scheduler/framework/admission_context.h"
#include "scheduler/framework/decisions.h"

namespace berth::scheduler {

// The last resort of an unqueued pod: evicting whole Workloads whose pods have a lower priority.
class PodPreemptsWorkloads {
 public:
  bool has_work(Time now) const { return !pods.empty() || (!alarms_.empty() && alarms_.begin()->first <= now); }
  // Empties `pods`, and evicts victims for each pod that has any.
  void serve(const SchedulingContext& context, Decisions& decisions);
  // When a pod is next worth retrying: its backoff or a victim's minimum run time ends, or a leaving pod is overdue.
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
