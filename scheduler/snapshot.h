#pragma once

#include <vector>

#include "cache/watched_kinds.h"
#include "scheduler/scheduler.h"

namespace berth::scheduler {

// A cluster's objects in a Scheduler outside the daemon, for one thread. Add every object once, in any order, and then
// call `restore`.
class Snapshot {
 public:
  // `configuration` must outlive the Snapshot.
  explicit Snapshot(const config::Configuration& configuration)
      : config(configuration), scheduler(config, Clock::Virtual) {}

  // For the QueueKinds, PlacementKinds and DeviceKinds.
  template <typename Object>
  void add(const cache::Ptr<Object>& object) {
    if constexpr (cache::QueueKinds::contains<Object>) {
      queues.update(cache::Ptr<Object>(), object);
    } else if constexpr (cache::DeviceKinds::contains<Object>) {
      scheduler.update_devices(cache::Ptr<Object>(), object);
    } else {
      nodes.set_object(object->meta.key, object);
    }
  }
  void add(const cache::Ptr<api::Namespace>& ns) { scheduler.update_namespace(nullptr, ns); }
  void add(const cache::Ptr<api::Node>& node) { nodes.set_node(node); }
  void add(const cache::Ptr<api::Workload>& workload) { workloads_.push_back(workload); }
  // For a pod that has not ended. An unbound one is only counted; to have it scheduled, call `nodes.set_pod`.
  void add(const api::PodPtr& pod) { pods_.push_back(pod); }
  // Does as a restart does: counts the bound pods, and then plans the missing pods of the Workloads that hold quota.
  void restore(Time now);

  // Stores a new version of a Workload. A null `before` adds it, and a null `after` deletes it.
  cache::StaleStatuses update(const cache::Ptr<api::Workload>& before, const cache::Ptr<api::Workload>& after,
                              Time now);
  SchedulingContext context_at(Time now) { return scheduler.scheduling_context(queues, nodes, now); }

  const config::Configuration& config;
  Scheduler scheduler;
  cache::QueueState& queues = scheduler.context().unguarded();
  cache::NodeState& nodes = scheduler.cache().unguarded();

 private:
  std::vector<cache::Ptr<api::Workload>> workloads_;
  std::vector<api::PodPtr> pods_;
};

// A pod that Berth has ungated to one node can go nowhere else, so it counts there before its scheduler has bound it.
// Null for a pod that has no node.
api::PodPtr as_bound(const api::PodPtr& pod);

}  // namespace berth::scheduler
