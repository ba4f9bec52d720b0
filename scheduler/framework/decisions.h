#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/core/pod.h"
#include "api/kueue/topology.h"
#include "cache/nodes/catalog.h"

namespace berth::scheduler {

// The pod is assumed on the node.
struct Binding {
  api::PodPtr pod;
  Name node;
  // To be bound before the pod is.
  std::vector<cache::VolumeChoice> volumes;
};

// Reasons of the PodScheduled condition. Autoscalers add nodes for the first, and for no other.
namespace waiting_reason {
inline constexpr std::string_view unschedulable = "Unschedulable";
inline constexpr std::string_view admission = "WaitingForAdmission";
inline constexpr std::string_view predecessor = "WaitingForTerminatingPod";
inline constexpr std::string_view error = "SchedulerError";
}  // namespace waiting_reason

// Why a pod waits.
struct PendingPod {
  api::PodPtr pod;
  std::string_view reason = waiting_reason::unschedulable;
  std::string message;
  Name nominated_node;
};

struct PodEviction {
  api::PodPtr victim;
  // A pod, or a Workload.
  api::ObjectRef preemptor;
  Name node;
};

struct LostRoom {
  api::ObjectKey workload;
  std::string why;
};

// A pod set has been planned again, and its `topologyAssignment` is no longer true.
struct NewLayout {
  api::ObjectKey workload;
  Name pod_set;
  api::TopologyAssignment layout;
};

// What the cache reflects already, and the API server is yet to be told.
struct Decisions {
  bool empty() const {
    return bindings.empty() && pending_pods.empty() && evictions.empty() && lost_rooms.empty() && layouts.empty();
  }

  std::vector<Binding> bindings;
  std::vector<PendingPod> pending_pods;
  std::vector<PodEviction> evictions;
  std::vector<LostRoom> lost_rooms;
  std::vector<NewLayout> layouts;
};

}  // namespace berth::scheduler
