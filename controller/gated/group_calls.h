#pragma once

// The writes to gated pods and to their Workloads.

#include <span>

#include "controller/framework/api_call.h"
#include "lifecycle/podgroup/group_draft.h"

namespace berth::controller::gated {

ApiCall ungate_call(const api::GatedPod& pod, const api::PodSetInfo& started);
ApiCall condition_call(const api::GatedPod& pod, const Name& type, const Name& reason, const Name& message, Time now);
ApiCall release_call(const api::GatedPod& pod);

ApiCall adopt_workload_call(const lifecycle::GroupInputs& group, std::span<const lifecycle::GatedPodPtr> owners);

}  // namespace berth::controller::gated
