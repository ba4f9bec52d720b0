#pragma once

// What `mutate` and `validate` are made of.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "controller/gated/webhooks.h"

namespace berth::controller::gated {

// Each edits `object`, a copy of the review's, in a namespace that is managed.
void gate_pod(nlohmann::json& object, const Review& review, const Surroundings& around,
              const config::Configuration& config);
void mark_parent(nlohmann::json& object, const api::ParentType& type, const Review& review, const Surroundings& around,
                 const config::Configuration& config);

std::vector<std::string> pod_problems(const Review& review);
std::vector<std::string> parent_problems(const api::ParentType& type, const Review& review, const Surroundings& around);

// The framework that a pod, or a pod template, is gated for. Empty for a plain pod.
std::string_view suspending_parent(Json pod);

// The template that every parent has. Absent in an object that is absent.
Json main_template(const api::ParentType& type, Json object);

// Whether an object that no job pays for is queued. If so and it names no queue, it gets the default one, if any.
bool enter_queue(nlohmann::json& object, const Review& review, const Surroundings& around,
                 const config::Configuration& config);

}  // namespace berth::controller::gated
