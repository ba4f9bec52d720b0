#pragma once

#include "api/kueue/workload.h"
#include "controller/runtime/review.h"

namespace berth::controller {

// The Workload that a pod, or a pod template, names.
api::ObjectKey workload_named_by(Json pod, const Name& ns);

// For an edit to a queued pod, or to a queued job's: refuses a resize beyond what the pod is charged, and a change to
// the keys by which it is counted. `workload` is the one that the pod named before, or null unless that holds quota.
Verdict validate_pod_edit(const Review& review, const api::Workload* workload);

}  // namespace berth::controller
