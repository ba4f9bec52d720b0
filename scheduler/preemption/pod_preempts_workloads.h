#pragma once

#include <optional>
#include <set>
#include <vector>

#include "cache/context.h"
#include "cache/nodes/scheduler_cache.h"
#include "config/configuration.h"
#include "scheduler/framework/decisions.h"

namespace berth::scheduler {

// The last resort of an unqueued pod: Workloads whose pods have a lower priority give way to it, each one whole.
class PodPreemptsWorkloads {
 public:
  explicit PodPreemptsWorkloads(const config::Scheduler& config) : config_(config) {}

  // Serves the pods that placement has found no other victims for. Those that must go too are added to `evictions`.
  void serve(cache::QueueState& queues, cache::NodeState& nodes, Time now, std::vector<PodEviction>& evictions);
  // When a Workload that is in some pod's way has had its minimum run time, or a pod that it waits for is given up.
  std::optional<Time> next_alarm() const;

 private:
  struct Choice {
    const cache::NodeInfo* node = nullptr;
    std::vector<api::PodPtr> victims;
  };

  bool is_backing_off(const api::Pod& pod, cache::NodeState& nodes, Time now);
  Choice choose(const api::PodPtr& pod, cache::QueueState& queues, cache::NodeState& nodes, Time now);

  const config::Scheduler& config_;
  std::set<std::pair<Time, api::ObjectKey>> alarms_;
};

}  // namespace berth::scheduler
