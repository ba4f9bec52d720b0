#pragma once

// Builds the Workload of a group of gated pods, in JSON.

#include <span>
#include <string>
#include <vector>

#include "lifecycle/job/workload_draft.h"
#include "lifecycle/podgroup/group_plan.h"

namespace berth::lifecycle {

// The parts of a Workload that come from the JSON of pods or of a parent, which the informers do not keep.
struct Drafts {
  std::vector<PodSetDraft> pod_sets;
  api::Labels annotations;
};

// `models` has the JSON of each pod set's model pod.
Drafts draft_from_pods(const DesiredWorkload& desired, std::span<const std::string> models);

// For the group with that index. Throws DecodeError.
Drafts draft_from_parent(const api::PodParent& parent, std::int32_t index, std::string_view manifest);

nlohmann::json build_workload(const GroupInputs& group, const group_action::CreateGroupWorkload& create, Drafts drafts);

// Owner references that make none of the pods the controller.
nlohmann::json references_to(std::span<const GatedPodPtr> pods);

}  // namespace berth::lifecycle
