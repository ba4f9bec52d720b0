#pragma once

// Builds patches to a user's object. A patch touches only what it must, so that fields unknown to Berth survive.

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <string_view>
#include <vector>

#include "api/kinds/job.h"

namespace berth::lifecycle {

// A merge patch, with `metadata` and `spec`, for a pod or a pod template.
nlohmann::json pod_set_info_patch(const api::PodSetInfo& from, const api::PodSetInfo& to);

// A merge patch for an unbound pod that was made without its admission: the parts of `admitted` that a pod can still be
// given. A node selector is not among them.
nlohmann::json late_admission_patch(const api::Pod& pod, const api::PodSetInfo& admitted);

// Operations of a JSON patch, which unlike a merge patch can reach into a list. `add` replaces too.
nlohmann::json add_op(std::string_view pointer, nlohmann::json value);
nlohmann::json set_queue_op(Json object, const Name& queue);
// The first `objects` objects on the path to the kind's suspend field exist, and the operations create the rest.
std::vector<nlohmann::json> suspend_ops(const api::JobKind& kind, std::size_t objects, bool suspended);
void add_removal(nlohmann::json& ops, std::string_view pointer);
void add_template_ops(nlohmann::json& ops, const api::JobPodSet& pods, const api::PodSetInfo& to);

}  // namespace berth::lifecycle
