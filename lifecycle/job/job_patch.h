#pragma once

// Builds patches to a user's object. A patch touches only what it must, so that fields unknown to Berth survive.

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "api/kinds/job.h"

namespace berth::api {
class FieldPath;
}

namespace berth::lifecycle {

// A merge patch, with `metadata` and `spec`, for a pod or a pod template.
nlohmann::json pod_set_info_patch(const api::PodSetInfo& from, const api::PodSetInfo& to);

// Operations of a JSON patch, which unlike a merge patch can reach into a list. `add` replaces too.
nlohmann::json add_op(std::string_view pointer, nlohmann::json value);
nlohmann::json set_queue_op(Json object, const Name& queue);
// Sets the field at `path`. The first `objects` objects on the path exist, and the operation creates the rest.
nlohmann::json set_field_op(const api::FieldPath& path, std::size_t objects, nlohmann::json value);
void add_removal(nlohmann::json& ops, std::string_view pointer);
void add_template_ops(nlohmann::json& ops, const api::JobPodSet& pods, const api::PodSetInfo& to);

}  // namespace berth::lifecycle
