#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/kueue/conditions.h"
#include "api/kueue/pod_template.h"
#include "api/kueue/queues.h"
#include "api/kueue/topology.h"
#include "api/meta.h"

namespace berth::api {

// The reasons of a Workload's conditions that Berth acts on as well as writes.
namespace reason {
inline const Name admission_check = "AdmissionCheck";
inline const Name admission_gated = "AdmissionGated";
inline const Name cluster_queue_stopped = "ClusterQueueStopped";
inline const Name deactivated = "Deactivated";
inline const Name inadmissible = "Inadmissible";
inline const Name local_queue_stopped = "LocalQueueStopped";
inline const Name node_failures = "NodeFailures";
inline const Name on_hold = "OnHold";
inline const Name pending = "Pending";
inline const Name pods_ready_timeout = "PodsReadyTimeout";
inline const Name pods_refused = "PodsRefused";
inline const Name preempted = "Preempted";
inline const Name slice_replaced = "WorkloadSliceReplaced";
inline const Name time_limit_exceeded = "MaximumExecutionTimeExceeded";
inline const Name wait_for_recovery = "WaitForRecovery";
inline const Name wait_for_start = "WaitForStart";

// The finer reasons for which a Workload lacks quota. The first two are kinds of `inadmissible`.
inline const Name misconfigured = "Misconfigured";
inline const Name suspended = "Suspended";
inline const Name exceeds_max_quota = "ExceedsMaxQuota";
inline const Name no_matching_flavor = "NoMatchingFlavor";
inline const Name pending_evaluation = "PendingEvaluation";
inline const Name topology_placement_failed = "TopologyPlacementFailed";
inline const Name waiting_for_preempted_workloads = "WaitingForPreemptedWorkloads";
inline const Name waiting_for_quota = "WaitingForQuota";
// Whether the reason is `pending`, or a kind of it.
inline bool is_in_line(const Name& reason) {
  return reason == pending || reason == exceeds_max_quota || reason == no_matching_flavor ||
         reason == pending_evaluation || reason == topology_placement_failed ||
         reason == waiting_for_preempted_workloads || reason == waiting_for_quota;
}
// `Deactivated`, or `DeactivatedDueTo` and a cause.
inline bool is_deactivation(const Name& reason) { return reason.str().starts_with(deactivated.str()); }
}  // namespace reason

// The reasons of a victim's `Preempted` condition.
namespace preempted {
inline const Name in_queue = "InClusterQueue";
inline const Name by_reclamation = "InCohortReclamation";
inline const Name while_borrowing = "InCohortReclaimWhileBorrowing";
inline const Name by_fair_sharing = "InCohortFairSharing";
inline const Name by_pod = "ByUnqueuedPod";
inline const Name by_reservation = "ByReservation";
inline const Name opportunistic = "Opportunistic";
inline const Name moved = "Moved";
}  // namespace preempted

struct PodSet {
  Name name;
  std::int32_t count = 1;
  // Set when fewer pods will do.
  std::optional<std::int32_t> min_count;
  // Never null. Templates with the same content share one.
  std::shared_ptr<const PodTemplate> pod_template;
  TopologyRequest topology;
};

struct PriorityClassRef {
  // Otherwise a pods' PriorityClass.
  bool for_workloads = false;
  Name name;

  bool operator==(const PriorityClassRef&) const = default;
};

// The states of a pod set's topology request while its nodes are being provisioned.
namespace delayed_topology {
inline const Name pending = "Pending";
inline const Name ready = "Ready";
}  // namespace delayed_topology

struct PodSetAssignment {
  Name name;
  // By resource.
  NameMap<Name> flavors;
  // The usage of the whole pod set.
  Resources usage;
  std::int32_t count = 0;
  TopologyAssignment topology;
  // Empty unless the quota was reserved before the pod set had nodes for its topology.
  Name delayed_topology_request;

  bool awaits_topology() const { return delayed_topology_request == delayed_topology::pending; }
  bool has_topology() const { return !topology.levels.empty() || awaits_topology(); }
  bool operator==(const PodSetAssignment&) const = default;
};

struct Admission {
  Name cluster_queue;
  std::vector<PodSetAssignment> pod_sets;

  // Null for an unknown name.
  const PodSetAssignment* find(const Name& pod_set) const;
  bool operator==(const Admission&) const = default;
};

struct PodSetUpdate {
  Name name;
  PodSetInfo additions;

  bool operator==(const PodSetUpdate&) const = default;
};

struct CheckState {
  enum class State : std::uint8_t { Pending, Ready, Retry, Rejected };

  Name name;
  State state = State::Pending;
  Time since{};
  Name message;
  std::optional<std::int32_t> requeue_after_seconds;
  std::optional<std::int32_t> retry_count;
  std::vector<PodSetUpdate> pod_set_updates;

  bool operator==(const CheckState&) const = default;
};

std::string_view to_string(CheckState::State state);

struct PodSetRequest {
  Name name;
  Resources resources;

  bool operator==(const PodSetRequest&) const = default;
};

struct EvictionCount {
  Name reason;
  Name underlying_cause;
  std::int32_t count = 0;

  bool operator==(const EvictionCount&) const = default;
};

struct WorkloadStatus {
  Conditions conditions;
  std::optional<Admission> admission;
  std::optional<std::int32_t> requeue_count;
  std::optional<Time> requeue_at;
  // By pod set: pods that will not be needed again.
  NameMap<std::int32_t> reclaimable;
  std::vector<CheckState> checks;
  std::vector<PodSetRequest> resource_requests;
  std::optional<std::int32_t> past_execution_seconds;
  std::vector<EvictionCount> evictions;

  // The admission while quota is reserved, else null.
  const Admission* reservation() const;
  bool is_admitted() const { return conditions.is_true(condition::admitted); }
  bool is_evicted() const { return conditions.is_true(condition::evicted); }
  bool is_finished() const { return conditions.is_true(condition::finished); }
  bool is_evicted_by_deactivation() const;
  // Whether it was deactivated for reaching its time limit.
  bool has_run_out_of_time() const;
  // The reason of the `Preempted` condition while a preemption is on record, else empty.
  Name preemption_reason() const;
  // The first check in that state, or null.
  const CheckState* find_check(CheckState::State state) const;
  bool operator==(const WorkloadStatus&) const = default;
};

// What only the Workload of a pod group has.
struct GroupMetadata {
  // The UIDs of the pods that own it. None of them is its controller.
  std::vector<Name> owners;
  // The StatefulSet or LeaderWorkerSet that the group belongs to. Empty for a group of plain pods.
  Name parent_type;
  Name parent_name;
  std::int32_t index = 0;
};

// A Workload's place among those of its elastic job. Each is a slice, and takes over from the one before.
struct Slice {
  Name first;
  // Empty for the first.
  Name replaces;
};

struct Workload {
  static constexpr Kind kind{kueue_version, "Workload", "workloads"};
  static Workload decode(Json json);

  // The Workload that its pods name, which is also the key of their gang. An elastic job's is its first slice.
  ObjectKey gang() const { return {meta.key.ns, slice ? slice->first : meta.key.name}; }
  // Whether both are slices of one job, and this one was made to take over from the other.
  bool replaces(const Workload& other) const;
  // How many of the pod set's pods are still needed. A slice has no reclaimable pods, since its count falls instead.
  std::int32_t needed(const PodSet& pod_set) const;
  // Whether its pods are created before it is admitted, and wait behind a gate.
  bool pods_precede() const { return group || (meta.controller && meta.controller->is(Pod::kind)); }
  // Whether a controller makes pods from its templates, as opposed to its templates being taken from pods.
  bool has_pods_to_come() const { return group ? !group->parent_type.empty() : !pods_precede(); }
  bool has_resource_claims() const;
  // The lesser of its maximum execution time and its job's deadline. Empty if it has neither.
  std::optional<Duration> own_time_limit() const;
  // The limit that a ClusterQueue would give it at admission, if any.
  std::optional<Duration> limit_given_by(const QueueTerms& queue_terms) const;
  // The limit that Berth enforces, with any extra time. `given` is the ClusterQueue's.
  std::optional<Duration> enforced_limit(std::optional<Duration> given) const;
  // How long it can run from the next or present admission, by all its limits. Empty if it has none.
  std::optional<Duration> time_left(std::optional<Duration> given) const;

  ObjectMeta meta;
  std::vector<PodSet> pod_sets;
  Name queue;
  std::optional<PriorityClassRef> priority_class;
  std::int32_t priority = 0;
  bool active = true;

  std::optional<std::int32_t> max_execution_seconds;
  JobTerms terms;
  // The time that an administrator has added to the limit.
  Duration extra_time{};
  // The controllers that have yet to let it be queued.
  Name gated_by;
  std::vector<std::string> unsupported;
  // Null unless it stands for a pod group.
  std::shared_ptr<const GroupMetadata> group;
  std::optional<Slice> slice;
  WorkloadStatus status;
};

// The preemptor, as the message of the `Preempted` condition names it in Kueue's format. Empty unless another Workload
// preempted the victim.
Name preemptor_uid(const Workload& victim);
Name preemptor_queue(const Workload& victim);

// Decodes a template, or returns the one in use that has the same content. Thread-safe.
std::shared_ptr<const PodTemplate> shared_template(Json json);

// The name that Kueue gives to the Workload of this object, so that either program finds the other's. `version` tells
// the slices of an elastic job apart.
Name workload_name_for(const Kind& kind, const ObjectMeta& owner, std::string_view version = {});
// Cuts an overlong name of an object, and ends it with a hash of the whole, as Kueue does.
Name within_name_limit(std::string_view name);

}  // namespace berth::api
