#pragma once

// The writes to gated pods and to their Workloads.

#include <span>
#include <string>
#include <vector>

#include "controller/jobs/workload_draft.h"
#include "controller/runtime/step.h"
#include "lifecycle/podgroup/group_plan.h"

namespace berth::controller::gated {

Call ungate_call(const api::GatedPod& pod, const api::PodSetInfo& started);
Call condition_call(const api::GatedPod& pod, const Name& type, const Name& reason, const Name& message, Time now);
Call release_call(const api::GatedPod& pod);

// What a Workload takes from whole objects, which are not kept.
struct Drafts {
  std::vector<PodSetDraft> pod_sets;
  api::Labels annotations;
};

// `models` has the JSON of each pod set's model.
Drafts draft_from_pods(const lifecycle::Blueprint& blueprint, std::span<const std::string> models);
// Throws DecodeError.
Drafts draft_from_parent(const api::ParentType& type, std::string_view parent);

Call create_workload_call(const lifecycle::GroupSituation& group, const lifecycle::group_action::CreateWorkload& create,
                          Drafts drafts);
Call reshape_workload_call(const api::Workload& workload, const lifecycle::Blueprint& blueprint, const Drafts& drafts);
Call adopt_workload_call(const lifecycle::GroupSituation& group, std::span<const lifecycle::GatedPodPtr> owners);

}  // namespace berth::controller::gated
