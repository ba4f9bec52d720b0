#pragma once

// From Berth's types to the JSON that the API server stores. nlohmann/json finds these by their namespace.

#include <nlohmann/json_fwd.hpp>

#include "api/kueue/queues.h"
#include "api/kueue/workload.h"

namespace berth {

void to_json(nlohmann::json& out, const Name& name);
void to_json(nlohmann::json& out, const api::Labels& labels);

}  // namespace berth

namespace berth::api {

void to_json(nlohmann::json& out, const Toleration& toleration);
void to_json(nlohmann::json& out, const Condition& condition);
void to_json(nlohmann::json& out, const PriorityClassRef& reference);
// Without the fields that are empty.
void to_json(nlohmann::json& out, const WorkloadStatus& status);

// As a merge patch for the stored status. A LocalQueue's has no `borrowed`.
nlohmann::json patch_between(const QueueStatus& stored, const QueueStatus& wanted, bool with_borrowed);

}  // namespace berth::api
