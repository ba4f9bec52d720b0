#pragma once

// The labels, annotations, gate and finalizer of pods that wait behind a scheduling gate.

#include "base/name.h"

namespace berth::api {

namespace label {
inline const Name managed = "kueue.x-k8s.io/managed";
// Also an annotation, which wins.
inline const Name group_name = "kueue.x-k8s.io/pod-group-name";
inline const Name group_pod_index = "kueue.x-k8s.io/pod-group-pod-index";
inline const Name lws_name = "leaderworkerset.sigs.k8s.io/name";
inline const Name lws_group = "leaderworkerset.sigs.k8s.io/group-index";
}  // namespace label

namespace annotation {
inline const Name group_size = "kueue.x-k8s.io/pod-group-total-count";
inline const Name fast_admission = "kueue.x-k8s.io/pod-group-fast-admission";
inline const Name serving = "kueue.x-k8s.io/pod-group-serving";
inline const Name retriable = "kueue.x-k8s.io/retriable-in-group";
inline const Name role = "kueue.x-k8s.io/role-hash";
inline const Name group_pod_index_label = "kueue.x-k8s.io/pod-group-pod-index-label";
// The framework of the Deployment, StatefulSet or LeaderWorkerSet that a pod is queued for.
inline const Name suspending_parent = "kueue.x-k8s.io/pod-suspending-parent";

// On a Workload.
inline const Name is_group_workload = "kueue.x-k8s.io/is-group-workload";
inline const Name parent_type = "kueue.x-k8s.io/job-owner-gvk";
inline const Name parent_name = "kueue.x-k8s.io/job-owner-name";
inline const Name group_index = "kueue.x-k8s.io/component-workload-index";
inline const Name first_claim = "berth.dev/first-claim";
}  // namespace annotation

inline const Name admission_gate = "kueue.x-k8s.io/admission";
inline const Name pod_finalizer = "kueue.x-k8s.io/managed";

}  // namespace berth::api
