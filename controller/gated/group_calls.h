#pragma once

// The writes to gated pods and to their Workloads.

#include <span>
#include <string>
#include <vector>

#include "controller/framework/api_call.h"
#include "lifecycle/podgroup/group_draft.h"

namespace berth::controller::gated {

ApiCall ungate_call(const api::GatedPod& pod, const api::PodSetInfo& started);
ApiCall condition_call(const api::GatedPod& pod, const Name& type, const Name& reason, const Name& message, Time now);
ApiCall release_call(const api::GatedPod& pod);

ApiCall create_workload_call(const lifecycle::GroupInputs& group, const lifecycle::group_action::CreateWorkload& create,
                             lifecycle::Drafts drafts);
ApiCall reshape_workload_call(const api::Workload& workload, const lifecycle::DesiredWorkload& desired,
                              const lifecycle::Drafts& drafts);
ApiCall adopt_workload_call(const lifecycle::GroupInputs& group, std::span<const lifecycle::GatedPodPtr> owners);

}  // namespace berth::controller::gated
