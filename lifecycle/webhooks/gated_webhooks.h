#pragma once

// The webhooks for Pods, Deployments, StatefulSets and LeaderWorkerSets. They run on the serving thread.

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "api/kueue/pod_parent.h"
#include "config/configuration.h"
#include "lifecycle/webhooks/admission.h"

namespace berth::lifecycle {

// Gates a new pod that is queued, or marks a parent's templates so that its pods will be.
AdmissionResponse mutate_gated(const AdmissionRequest& request, const WebhookContext& context,
                               const config::Configuration& config);

// Checks Kueue's labels and annotations, refuses edits that the admission cannot follow and objects that `mutate_gated`
// should have held, and warns of an object whose queue label has no effect.
AdmissionResponse validate_gated(const AdmissionRequest& request, const WebhookContext& context,
                                 const config::Configuration& config);

// The parts of those two.

// Each edits `object`, a copy of the review's, in a namespace that is managed.
void gate_pod(nlohmann::json& object, const AdmissionRequest& request, const WebhookContext& context,
              const config::Configuration& config);
void mark_parent(nlohmann::json& object, const api::ParentType& type, const AdmissionRequest& request,
                 const WebhookContext& context, const config::Configuration& config);

std::vector<std::string> pod_problems(const AdmissionRequest& request);
std::vector<std::string> parent_problems(const api::ParentType& type, const AdmissionRequest& request,
                                         const WebhookContext& context);

// The framework that a pod, or a pod template, is gated for. Empty for a plain pod.
std::string_view suspending_parent(Json pod);

// The template that every parent has. Absent in an object that is absent.
Json main_template(const api::ParentType& type, Json object);

// Whether an object that no job pays for is queued. If so and it names no queue, it gets the default one, if any.
bool enter_queue(nlohmann::json& object, const AdmissionRequest& request, const WebhookContext& context,
                 const config::Configuration& config);

}  // namespace berth::lifecycle
