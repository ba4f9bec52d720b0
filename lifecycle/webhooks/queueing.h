#pragma once

// Decisions that the webhooks of all kinds share, and their warnings about an object that is not queued.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "api/meta.h"
#include "base/json.h"
#include "config/configuration.h"
#include "lifecycle/webhooks/admission.h"

namespace berth::lifecycle {

// Empty unless the object is to be queued in its own right. Otherwise the LocalQueue to label it with, or an empty name
// if the object has a queue label already or its namespace has no default LocalQueue.
std::optional<Name> queue_to_assign(Json object, const WebhookContext& context, const config::Configuration& config);

// Whether a queued object's pod specs are to be given Berth's scheduler name: all of them, or none.
bool may_set_scheduler_name(Json object, std::span<const Json> pod_specs, const config::SchedulerOptions& scheduler);

// Says that the framework is not enabled, in words that can be the `why` of `outside_quota_warning`.
std::string lacking_framework(std::string_view framework);
std::string outside_quota_warning(std::string_view why, std::string_view kind);
// The denial of a queued object that is about to be stored without being `held`: suspended, gated or marked.
std::string unheld_problem(std::string_view field, std::string_view kind, std::string_view held);

// Whether another controller queues this kind, by `integrations.externalFrameworks`.
bool is_external(const api::Kind& kind, const config::Configuration& config);

// The warning for an object that has a queue label, but whose kind Berth does not queue. Empty for an external kind.
std::string unqueued_kind_warning(const api::Kind& kind, const config::Configuration& config);

}  // namespace berth::lifecycle
