#pragma once

// The webhooks for Pods, and for their parents: Deployments, StatefulSets and LeaderWorkerSets.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "api/kueue/pod_parent.h"
#include "config/configuration.h"
#include "lifecycle/webhooks/admission.h"

namespace berth::lifecycle {

// Gates a new pod that is queued, or marks a parent's templates so that its pods will be.
AdmissionResponse mutate_gated(const AdmissionRequest& request, const WebhookContext& context,
                               const config::Configuration& config);

// Checks Kueue's labels and annotations, refuses updates that the admission cannot follow and objects that
// `mutate_gated` should have gated or marked, and warns of an object whose queue label has no effect.
AdmissionResponse validate_gated(const AdmissionRequest& request, const WebhookContext& context,
                                 const config::Configuration& config);

// The rest is shared by the files that implement those two webhooks.

// These two functions edit `object`, a copy of the request's object. The namespace must be managed.
void gate_pod(nlohmann::json& object, const AdmissionRequest& request, const WebhookContext& context,
              const config::Configuration& config);
void mark_parent(nlohmann::json& object, const api::ParentType& type, const AdmissionRequest& request,
                 const WebhookContext& context, const config::Configuration& config);

std::vector<std::string> pod_problems(const AdmissionRequest& request);
std::vector<std::string> parent_problems(const api::ParentType& type, const AdmissionRequest& request,
                                         const WebhookContext& context);

// The framework that a pod, or a pod template, is gated for. Empty for a plain pod.
std::string_view suspending_parent(Json pod);

// The pod template that every parent has: a LeaderWorkerSet's is the workers'. Absent if `object` is absent.
Json main_template(const api::ParentType& type, Json object);

// Returns whether the object is queued, and gives it the queue label that `queue_to_assign` calls for.
bool enter_queue(nlohmann::json& object, const AdmissionRequest& request, const WebhookContext& context,
                 const config::Configuration& config);

}  // namespace berth::lifecycle
