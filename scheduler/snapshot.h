#pragma once

#include <vector>

#include "cache/context.h"
#include "cache/nodes/scheduler_cache.h"
#include "config/configuration.h"
#include "scheduler/framework/decisions.h"

namespace berth::scheduler {

template <typename... Each>
struct KindList {
  // Calls `visit.operator()<Object>()` for each.
  static void for_each(auto visit) { (visit.template operator()<Each>(), ...); }
};

// All that decisions rest on, besides namespaces, nodes, pods and Workloads.
using QueueKinds =
    KindList<api::ResourceFlavor, api::ClusterQueue, api::LocalQueue, api::Cohort, api::AdmissionCheck, api::Topology,
             api::WorkloadPriorityClass, api::PriorityClass, api::RuntimeClass, api::LimitRange>;
using PlacementKinds = KindList<api::PersistentVolumeClaim, api::PersistentVolume, api::StorageClass, api::CsiNode,
                                api::CsiDriver, api::CsiStorageCapacity, api::VolumeAttachment, api::Service,
                                api::PodDisruptionBudget, api::ResourceQuota>;

// The daemon's state outside the daemon, for one thread. Add every object once, in any order, and then `restore`.
class Snapshot {
 public:
  // `config` must outlive it.
  explicit Snapshot(const config::Configuration& configuration);

  // For QueueKinds and PlacementKinds.
  template <typename Object>
  void add(const cache::Ptr<Object>& object) {
    if constexpr (requires { queues.update(object, object); }) {
      queues.update(cache::Ptr<Object>(), object);
    } else {
      nodes.set_object(object->meta.key, object);
    }
  }
  void add(const cache::Ptr<api::Namespace>& ns);
  void add(const cache::Ptr<api::Node>& node) { nodes.set_node(node); }
  void add(const cache::Ptr<api::Workload>& workload) { workloads_.push_back(workload); }
  // One that has not ended. An unbound one is counted, but not put in line: for that, call `nodes.set_pod`.
  void add(const api::PodPtr& pod) { pods_.push_back(pod); }

  // As a restart does: counts the bound pods, and then plans the missing pods of the Workloads that hold quota, oldest
  // first. Returns what that took, such as evictions.
  Decisions restore(Time now);

  const config::Configuration& config;
  cache::QueueState queues;
  cache::NodeState nodes;

 private:
  std::vector<cache::Ptr<api::Workload>> workloads_;
  std::vector<api::PodPtr> pods_;
};

// A pod that has been steered can go nowhere else, so it counts on its node before its scheduler has bound it.
// Null for a pod that has no node.
api::PodPtr as_bound(const api::PodPtr& pod);

}  // namespace berth::scheduler
