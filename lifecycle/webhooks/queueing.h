#pragma once

// What the webhooks of all kinds decide alike, and what they tell the user of an object that is not queued.

#include <span>
#include <string>
#include <string_view>

#include "api/meta.h"
#include "base/json.h"
#include "config/configuration.h"
#include "lifecycle/webhooks/admission.h"
#include <optional>

namespace berth::lifecycle {

// Empty unless a new object is queued in its own right. If it is: the LocalQueue to label it with, or an empty name if it
// has that label already or the namespace has no default LocalQueue.
std::optional<Name> queue_to_assign(Json object, const WebhookContext& context, const config::Configuration& config);

// Whether a queued object's pod specs are to be given Berth's scheduler name: all of them, or none.
bool may_set_scheduler_name(Json object, std::span<const Json> pod_specs, const config::Scheduler& scheduler);

// A `why`.
std::string lacking_framework(std::string_view framework);
std::string outside_quota_warning(std::string_view why, std::string_view kind);
// Refuses an object that belongs in a queue, but is not `held` as it is about to be stored.
std::string unheld_problem(std::string_view field, std::string_view kind, std::string_view held);

// Whether another controller queues this kind, by `integrations.externalFrameworks`.
bool is_external(const api::Kind& kind, const config::Configuration& config);

// For the user of such an object.
std::string unqueued_kind_warning(const api::Kind& kind, const config::Configuration& config);

}  // namespace berth::lifecycle
