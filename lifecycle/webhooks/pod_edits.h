#pragma once

#include "api/kueue/workload.h"
#include "lifecycle/webhooks/admission.h"

namespace berth::lifecycle {

// The Workload that a pod, or a pod template, names.
api::ObjectKey workload_named_by(Json pod, const Name& ns);

// Judges an update of a queued pod, or of a queued job's pod. Refuses a resize beyond what the pod is charged, and a
// change to the label and the annotation that tie the pod to its Workload.
// `workload` is the Workload that the pod named before the update. Null unless that Workload holds quota.
AdmissionResponse validate_pod_edit(const AdmissionRequest& request, const api::Workload* workload);

}  // namespace berth::lifecycle
