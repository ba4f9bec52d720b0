#include "controller/jobs/other_kinds.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "api/keys.h"
#include "api/kinds/built_in.h"
#include "config/integrations.h"
#include "controller/jobs/not_queued.h"

namespace berth::controller {
namespace {

using informers::Informer;
using informers::Need;
using Role = Ancestry::Role;

constexpr std::array pod_keepers{api::Kind{"apps/v1", "ReplicaSet", "replicasets"},
                                 api::Kind{"apps/v1", "Deployment", "deployments"},
                                 api::Kind{"apps/v1", "StatefulSet", "statefulsets"}};

bool has_queue(const std::shared_ptr<const UnqueuedObject>& owner) {
  return owner && owner->meta.labels.contains(api::label::queue_name);
}

Informer<UnqueuedObject> follow(Runtime& runtime, Ancestry& ancestry, const api::Kind& kind, Role role) {
  const Need need = role == Role::External ? Need::Optional : Need::OnDemand;
  const Informer<UnqueuedObject> informer(runtime.informers, {.stage = stage::jobs, .need = need, .kind = kind});
  ancestry.follow(informer, kind, role);
  return informer;
}

bool is_external(const api::Kind& kind, const config::Configuration& config) {
  return std::ranges::any_of(config.external_kinds, [&](const config::ExternalKind& external) {
    return api::refers_to({.api_version = external.api_version, .kind = external.name}, kind);
  });
}

bool is_followed(const api::Kind& kind, const config::Configuration& config) {
  return config.has_framework(api::framework_of(kind)) || is_external(kind, config);
}

void follow_unqueued(Runtime& runtime, Ancestry& ancestry, const api::Kind& kind) {
  if (is_followed(kind, runtime.config)) return;
  follow(runtime, ancestry, kind, Role::Link)
      .on_change([&runtime, &ancestry, kind](const auto& before, const auto& after) {
        if (has_queue(before) || !has_queue(after) || ancestry.belongs_to_job(after->meta, kind.name)) return;
        runtime.events.record(not_queued_event(kind, *after, unqueued_kind_warning(kind, runtime.config)));
      });
}

}  // namespace

void follow_other_kinds(Runtime& runtime, Ancestry& ancestry) {
  const config::Configuration& config = runtime.config;
  for (const config::ExternalKind& kind : config.external_kinds) {
    follow(runtime, ancestry, {kind.api_version.str(), kind.name.str(), {}}, Role::External);
  }
  for (const api::JobKind& kind : api::built_in_kinds()) follow_unqueued(runtime, ancestry, kind.kind());
  for (const api::Kind& kind : api::lacking_kinds) follow_unqueued(runtime, ancestry, kind);
  for (const api::Kind& kind : pod_keepers) {
    if (!is_followed(kind, config)) follow(runtime, ancestry, kind, Role::PodKeeper);
  }
}

std::string unqueued_kind_warning(const api::Kind& kind, const config::Configuration& config) {
  if (is_external(kind, config)) return {};
  const bool described = config::find_described_kind(config, kind.api_version, kind.name) != nullptr;
  const std::string framework(api::framework_of(kind));
  return outside_quota_warning(
      described ? lacking_framework(framework) : fmt::format("Berth does not support {}", framework), kind.name);
}

}  // namespace berth::controller
