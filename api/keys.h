#pragma once

// The labels, annotations and finalizers that Berth reads or writes.

#include "base/name.h"

namespace berth::api {

namespace label {
inline const Name job_name = "batch.kubernetes.io/job-name";
inline const Name queue_name = "kueue.x-k8s.io/queue-name";
inline const Name priority_class = "kueue.x-k8s.io/priority-class";
inline const Name max_exec_time = "kueue.x-k8s.io/max-exec-time-seconds";
inline const Name prebuilt_workload = "kueue.x-k8s.io/prebuilt-workload-name";
inline const Name job_uid = "kueue.x-k8s.io/job-uid";
inline const Name pod_set = "kueue.x-k8s.io/podset";
inline const Name local_queue = "kueue.x-k8s.io/local-queue-name";
inline const Name cluster_queue = "kueue.x-k8s.io/cluster-queue-name";
}  // namespace label

namespace annotation {
inline const Name workload = "kueue.x-k8s.io/workload";
inline const Name stopping = "kueue.x-k8s.io/stopping";
inline const Name admission_gated_by = "kueue.x-k8s.io/admission-gated-by";
inline const Name min_parallelism = "kueue.x-k8s.io/job-min-parallelism";
inline const Name completions_equal_parallelism = "kueue.x-k8s.io/job-completions-equal-parallelism";
inline const Name autoscaled = "berth.dev/autoscaled";
inline const Name backfill = "berth.dev/backfill";
inline const Name claim = "berth.dev/claim";
inline const Name min_runtime = "berth.dev/min-runtime";
inline const Name prefix = "berth.dev/prefix";
}  // namespace annotation

inline const Name in_use_finalizer = "kueue.x-k8s.io/resource-in-use";

}  // namespace berth::api
