#pragma once

#include <optional>
#include <set>
#include <vector>

#include "cache/nodes/scheduler_cache.h"
#include "cache/queues/context.h"
#include "config/configuration.h"
#include "scheduler/placement/decisions.h"

namespace berth::scheduler::preemption {

// The last resort of an unqueued pod: Workloads whose pods have a lower priority give way to it, each one whole.
class LastResort {
 public:
  explicit LastResort(const config::Scheduler& config) : config_(config) {}

  // Serves the pods that placement has found no other victims for. Those that must go too are added to `evictions`.
  void serve(cache::QueueState& queues, cache::NodeState& nodes, api::Time now,
             std::vector<placement::Eviction>& evictions);
  // When a Workload that is in some pod's way has had its minimum run time, or a pod that it waits for is given up.
  std::optional<api::Time> next_alarm() const;

 private:
  struct Choice {
    const cache::NodeInfo* node = nullptr;
    std::vector<api::PodPtr> victims;
  };

  bool is_backing_off(const api::Pod& pod, cache::NodeState& nodes, api::Time now);
  Choice choose(const api::PodPtr& pod, cache::QueueState& queues, cache::NodeState& nodes, api::Time now);

  const config::Scheduler& config_;
  std::set<std::pair<api::Time, api::ObjectKey>> alarms_;
};

}  // namespace berth::scheduler::preemption
