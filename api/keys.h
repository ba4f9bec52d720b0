#pragma once

// The labels, annotations, scheduling gates and finalizers that Berth reads or writes.

#include "base/name.h"

namespace berth::api {

namespace label {
inline const Name job_name = "batch.kubernetes.io/job-name";
inline const Name queue_name = "kueue.x-k8s.io/queue-name";
inline const Name priority_class = "kueue.x-k8s.io/priority-class";
inline const Name max_exec_time = "kueue.x-k8s.io/max-exec-time-seconds";
inline const Name prebuilt_workload = "kueue.x-k8s.io/prebuilt-workload-name";
// On the JobSet of a TrainJob, whose runtime patches can carry a label but no `schedulerName`.
inline const Name scheduler_name = "berth.dev/scheduler-name";
inline const Name job_uid = "kueue.x-k8s.io/job-uid";
inline const Name pod_set = "kueue.x-k8s.io/podset";
inline const Name local_queue = "kueue.x-k8s.io/local-queue-name";
inline const Name cluster_queue = "kueue.x-k8s.io/cluster-queue-name";

// The labels of pods that wait behind a scheduling gate.
inline const Name managed = "kueue.x-k8s.io/managed";
// Also an annotation, which wins.
inline const Name group_name = "kueue.x-k8s.io/pod-group-name";
inline const Name group_pod_index = "kueue.x-k8s.io/pod-group-pod-index";
inline const Name lws_name = "leaderworkerset.sigs.k8s.io/name";
inline const Name lws_group = "leaderworkerset.sigs.k8s.io/group-index";
}  // namespace label

namespace annotation {
inline const Name workload = "kueue.x-k8s.io/workload";
inline const Name stopping = "kueue.x-k8s.io/stopping";
inline const Name admission_gated_by = "kueue.x-k8s.io/admission-gated-by";
inline const Name min_parallelism = "kueue.x-k8s.io/job-min-parallelism";
inline const Name completions_equal_parallelism = "kueue.x-k8s.io/job-completions-equal-parallelism";
inline const Name elastic_job = "kueue.x-k8s.io/elastic-job";
// On an elastic job's Workloads and pods: the name of its first slice.
inline const Name slice_name = "kueue.x-k8s.io/workload-slice-name";
inline const Name autoscaled = "berth.dev/autoscaled";
inline const Name backfill = "berth.dev/backfill";
inline const Name claim = "berth.dev/claim";
inline const Name default_time_limit = "berth.dev/default-time-limit";
inline const Name extra_time = "berth.dev/extra-time";
inline const Name max_time_limit = "berth.dev/max-time-limit";
inline const Name max_wait = "berth.dev/max-wait";
inline const Name min_pods = "berth.dev/min-pods";
inline const Name min_runtime = "berth.dev/min-runtime";
inline const Name movable = "berth.dev/movable";
inline const Name opportunistic = "berth.dev/opportunistic";
inline const Name order = "berth.dev/order";
inline const Name prefix = "berth.dev/prefix";

// The annotations of pods that wait behind a scheduling gate.
inline const Name group_size = "kueue.x-k8s.io/pod-group-total-count";
inline const Name fast_admission = "kueue.x-k8s.io/pod-group-fast-admission";
inline const Name serving = "kueue.x-k8s.io/pod-group-serving";
inline const Name retriable = "kueue.x-k8s.io/retriable-in-group";
inline const Name role = "kueue.x-k8s.io/role-hash";
inline const Name group_pod_index_label = "kueue.x-k8s.io/pod-group-pod-index-label";
// The framework of the Deployment, StatefulSet or LeaderWorkerSet that a pod is queued for.
inline const Name suspending_parent = "kueue.x-k8s.io/pod-suspending-parent";

// Exclusive placement. An operator copies these to its pods, and Berth to a Workload's templates.
inline const Name job_set_exclusive = "alpha.jobset.sigs.k8s.io/exclusive-topology";
inline const Name lws_exclusive = "leaderworkerset.sigs.k8s.io/exclusive-topology";
inline const Name lws_subgroup_exclusive = "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology";
inline const Name lws_subgroup_size = "leaderworkerset.sigs.k8s.io/subgroup-size";
inline const Name lws_subgroup_policy = "leaderworkerset.sigs.k8s.io/subgroup-policy-type";

// On a Workload.
inline const Name is_group_workload = "kueue.x-k8s.io/is-group-workload";
inline const Name parent_type = "kueue.x-k8s.io/job-owner-gvk";
inline const Name parent_name = "kueue.x-k8s.io/job-owner-name";
inline const Name group_index = "kueue.x-k8s.io/component-workload-index";
inline const Name slice_replacement_for = "kueue.x-k8s.io/workload-slice-replacement-for";
inline const Name first_claim = "berth.dev/first-claim";
inline const Name active_deadline = "berth.dev/active-deadline-seconds";
// On a LocalQueue.
inline const Name run_times = "berth.dev/run-times";
}  // namespace annotation

inline const Name in_use_finalizer = "kueue.x-k8s.io/resource-in-use";

inline const Name admission_gate = "kueue.x-k8s.io/admission";
inline const Name pod_finalizer = "kueue.x-k8s.io/managed";
// The Job controller's. Without it, the end of a pod counts neither as a success nor as a failure.
inline const Name job_tracking_finalizer = "batch.kubernetes.io/job-tracking";
// Keeps a pod of an elastic job waiting until the job's Workload has a place for it.
inline const Name elastic_gate = annotation::elastic_job;
// Keeps a pod of another scheduler waiting until it has been given a node selector.
inline const Name topology_gate = "kueue.x-k8s.io/topology";
// The node that such a pod was given.
inline const Name ungated_to_annotation = "berth.dev/steered-to";

}  // namespace berth::api
