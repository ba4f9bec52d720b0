#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cache/nodes/claim_choice.h"
#include "cache/quota/workload_info.h"

namespace berth::scheduler {

// A decision to bind a pod, which is already assumed on the node.
struct Binding {
  api::PodPtr pod;
  Name node;
  // The volumes and devices to see to before the pod is bound.
  cache::ClaimChoices choices;
};

// Reasons of the PodScheduled condition. Autoscalers add nodes only for `Unschedulable`.
namespace waiting_reason {
inline constexpr std::string_view unschedulable = "Unschedulable";
inline constexpr std::string_view admission = "WaitingForAdmission";
inline constexpr std::string_view predecessor = "WaitingForTerminatingPod";
inline constexpr std::string_view pod_group = "WaitingForPodGroup";
inline constexpr std::string_view error = "SchedulerError";
}  // namespace waiting_reason

struct PendingPod {
  api::PodPtr pod;
  std::string_view reason = waiting_reason::unschedulable;
  cache::PendingReasonPtr why;
  Name nominated_node;
};

struct PodEviction {
  api::PodPtr victim;
  api::ObjectRef preemptor;
  Name node;
  // The victim is a pod that an elastic Job gives up, which must not count as a failure of that Job.
  bool is_surplus = false;
};

// The next three name a Workload by its gang, since they may be decided without the Context. See QueueState::owner_of.

// A gang has lacked room for as long as it may. Reported again at that interval for as long as it does.
struct LostRoom {
  api::ObjectKey workload;
  std::string why;
  bool awaited_nodes = false;
};

// A pod set has been planned again, and its `topologyAssignment` is no longer true.
struct NewLayout {
  api::ObjectKey workload;
  Name pod_set;
  api::TopologyAssignment layout;
};

// An event for a Workload and its job.
struct WorkloadWarning {
  api::ObjectKey workload;
  Name reason;
  std::string message;
};

enum class AdmissionOutcome : std::uint8_t {
  // The Workload's quota is assumed, and its room is held.
  Admitted,
  // The Workload waits until its victims, or others that are leaving, have stopped.
  Preempting,
  Inadmissible,
  // Now that it is known what the Workload would borrow, another head goes first.
  Yielded,
  // Others get room first: gangs that have lost theirs, or pods that outrank the Workload's own.
  PodsGoFirst,
  // The Workload keeps its turn until it is known what its pods would be.
  AwaitsPreview,
  NothingToTry,
};

// Whether the same Workload is to be tried again in a moment.
inline bool is_put_off(AdmissionOutcome outcome) {
  return outcome == AdmissionOutcome::PodsGoFirst || outcome == AdmissionOutcome::AwaitsPreview;
}

// The result of one step of a cycle. The caches reflect it already, and the API server is yet to be told.
struct Decisions {
  bool has_writes() const {
    return !(bindings.empty() && pending_pods.empty() && evictions.empty() && lost_rooms.empty() && layouts.empty() &&
             warnings.empty() && provisioned.empty() && deallocations.empty() && stale.empty() && !awaited_preview);
  }

  std::vector<Binding> bindings;
  std::vector<PendingPod> pending_pods;
  std::vector<PodEviction> evictions;
  // The allocated claims of waiting pods, where no other pod uses them.
  std::vector<std::shared_ptr<const api::ResourceClaim>> deallocations;
  std::vector<LostRoom> lost_rooms;
  std::vector<NewLayout> layouts;
  std::vector<WorkloadWarning> warnings;
  // The gangs that have found room on the nodes that were ordered for them, so that their Workloads can be admitted.
  std::vector<api::ObjectKey> provisioned;
  // Admissions, evictions and pending reasons are written from the Context, for the Workloads that are listed here.
  cache::StaleStatuses stale;
  std::optional<api::ObjectKey> awaited_preview;
  // Set by the step that tries a Workload.
  std::optional<AdmissionOutcome> admission;
  bool admits_several_pod_sets = false;
};

struct CycleResult {
  enum class Pace : std::uint8_t {
    // The cycle made progress: run the next at once.
    KeepGoing,
    // The cycle made none, but has something to retry.
    SlowDown,
    // There is nothing to do until a cache changes, or until `due_in` is over.
    Idle,
  };

  Pace pace = Pace::Idle;
  // How soon time alone will give the next cycle something to do.
  std::optional<Duration> due_in;
};

}  // namespace berth::scheduler
