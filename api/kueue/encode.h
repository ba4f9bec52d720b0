#pragma once

// From Berth's types to the JSON that the API server stores. nlohmann/json finds these by their namespace.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "api/kueue/queues.h"
#include "api/kueue/workload.h"

namespace berth {

void to_json(nlohmann::json& out, const Name& name);
void to_json(nlohmann::json& out, const api::Labels& labels);

}  // namespace berth

namespace berth::api {

void to_json(nlohmann::json& out, const Requirement& requirement);
void to_json(nlohmann::json& out, const Toleration& toleration);
void to_json(nlohmann::json& out, const Condition& condition);
void to_json(nlohmann::json& out, const PriorityClassRef& reference);
// Without the fields that are empty.
void to_json(nlohmann::json& out, const WorkloadStatus& status);

// As a merge patch for the stored status. A LocalQueue's has no `borrowed`.
nlohmann::json patch_between(const QueueStatus& stored, const QueueStatus& wanted, bool with_borrowed);

nlohmann::json owner_reference(const ObjectRef& owner, bool controls);

// Bytes that are not UTF-8 are replaced.
std::string to_body(const nlohmann::json& json);

// As a JSON string, for the few bodies that are too frequent to build as a tree. Bytes that are not UTF-8 are replaced.
std::string quote(std::string_view text);

// A `topologyAssignment`, with what its domains have in common written once.
nlohmann::json encode_topology(const TopologyAssignment& assignment);

}  // namespace berth::api
