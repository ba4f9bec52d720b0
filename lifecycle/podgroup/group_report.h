#pragma once

// A pod group's report to its Workload, and the additions that the Workload's admission makes to each pod.

#include <chrono>
#include <expected>
#include <string>

#include "lifecycle/podgroup/group_pods.h"
#include "lifecycle/workload/workload_progress.h"

namespace berth::lifecycle {

// The group must have its Workload.
JobReport report_on(const GroupInputs& inputs, const GroupPods& group_pods);

// How many pods a StatefulSet lacks quota for because it gave some back, and has since been scaled up again.
std::int32_t pods_to_regrow(const GroupInputs& inputs);

inline constexpr std::chrono::minutes replacement_patience{10};

// Until when a pod that Berth deleted keeps its finalizer, so that the Workload and its place in the queue survive
// until a replacement comes. A deactivated Workload is kept for ever, since a new one would be active.
Time kept_until(const api::GatedPod& deleted, const api::Workload& workload);

bool lets_pods_run(const api::Workload& workload);

// A ResourceFlavor that the Workload's admission names and that does not exist, or else null.
const Name* missing_flavor(const api::Workload& workload, const cache::QueueCatalog& catalog);

// The labels, selectors, tolerations and gates that a gated pod gets when it starts in that pod set of an admitted
// Workload. The error says why the pod cannot start.
std::expected<api::PodSetInfo, std::string> started_form(const api::GatedPod& pod, const Name& pod_set,
                                                         const api::Workload& workload,
                                                         const cache::QueueCatalog& catalog);

}  // namespace berth::lifecycle
