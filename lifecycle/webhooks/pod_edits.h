#pragma once

#include "api/kueue/workload.h"
#include "lifecycle/webhooks/admission.h"

namespace berth::lifecycle {

// The Workload that a pod, or a pod template, names.
api::ObjectKey workload_named_by(Json pod, const Name& ns);

// For an edit to a queued pod, or to a queued job's: refuses a resize beyond what the pod is charged, and a change to
// the keys by which it is counted. `workload` is the one that the pod named before, or null unless that holds quota.
AdmissionResponse validate_pod_edit(const AdmissionRequest& request, const api::Workload* workload);

}  // namespace berth::lifecycle
