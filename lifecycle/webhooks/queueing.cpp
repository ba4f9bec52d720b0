#include "lifecycle/webhooks/queueing.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/keys.h"
#include "api/kinds/job_kind.h"
#include "config/integrations.h"

namespace berth::lifecycle {

std::optional<Name> queue_to_assign(Json object, const WebhookContext& context, const config::Configuration& config) {
  if (!context.ns.managed || context.has_queued_ancestor) return std::nullopt;
  if (!object["metadata"]["labels"][api::label::queue_name.str()].text().empty()) return Name();
  if (!context.inherited_queue.empty()) return context.inherited_queue;
  if (context.belongs_to_job || !context.ns.queues_unlabelled(config)) return std::nullopt;
  return context.ns.has_default_queue ? default_queue_name : Name();
}

bool may_set_scheduler_name(Json object, std::span<const Json> pod_specs, const config::SchedulerOptions& scheduler) {
  const auto is_free = [&](Json spec) {
    const std::string_view named = spec["schedulerName"].text();
    return named.empty() || named == "default-scheduler" || named == scheduler.name.str();
  };
  return scheduler.claim_queued_pods &&
         object["metadata"]["annotations"][api::annotation::claim.str()].text() != "false" &&
         std::ranges::all_of(pod_specs, is_free);
}

std::string lacking_framework(std::string_view framework) {
  return fmt::format("integrations.frameworks lacks {}", framework);
}

std::string outside_quota_warning(std::string_view why, std::string_view kind) {
  return fmt::format("{}, so this {} runs outside any quota, in spite of its queue label", why, kind);
}

std::string unheld_problem(std::string_view field, std::string_view kind, std::string_view held) {
  return fmt::format(
      "{}: this {} is queued, by its label {} or by its namespace or owner, but is not {}: either a later webhook "
      "changed it, or Berth's was not reached and it can be sent again",
      field, kind, api::label::queue_name.str(), held);
}

bool is_external(const api::Kind& kind, const config::Configuration& config) {
  return std::ranges::any_of(config.external_kinds, [&](const config::ExternalKind& external) {
    return api::refers_to({.api_version = external.api_version, .kind = external.name}, kind);
  });
}

std::string unqueued_kind_warning(const api::Kind& kind, const config::Configuration& config) {
  if (is_external(kind, config)) return {};
  const bool described = config::find_described_kind(config, kind.api_version, kind.name) != nullptr;
  const std::string framework(api::framework_of(kind));
  return outside_quota_warning(
      described ? lacking_framework(framework) : fmt::format("Berth does not support {}", framework), kind.name);
}

}  // namespace berth::lifecycle
