#pragma once

// Between a group of gated pods and its Workload: what the group reports, and what an admission makes of a pod.

#include <chrono>
#include <expected>
#include <string>

#include "lifecycle/podgroup/group_pods.h"
#include "lifecycle/workload/workload_progress.h"

namespace berth::lifecycle {

// For a group that has its Workload.
JobReport report_on(const GroupInputs& inputs, const GroupPods& group_pods);

inline constexpr std::chrono::minutes replacement_patience{10};

// How long a pod that Berth deleted keeps its group's Workload, and so its place in line, for a replacement.
// A deactivation must outlast any wait.
Time kept_until(const api::GatedPod& deleted, const api::Workload& workload);

bool lets_pods_run(const api::Workload& workload);

// One of an admitted Workload's flavors that does not exist, so that no pod can be steered to it. Else null.
const Name* missing_flavor(const api::Workload& workload, const cache::QueueCatalog& catalog);

// What a gated pod becomes when it starts in that pod set of an admitted Workload, or else why it cannot.
std::expected<api::PodSetInfo, std::string> started_form(const api::GatedPod& pod, const Name& pod_set,
                                                         const api::Workload& workload,
                                                         const cache::QueueCatalog& catalog);

}  // namespace berth::lifecycle
