#include "controller/jobs/other_kinds.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "api/keys.h"
#include "api/kinds/built_in.h"
#include "api/kueue/pod_parent.h"
#include "config/integrations.h"
#include "lifecycle/webhooks/queueing.h"

namespace berth::controller {
namespace {

using informers::Informer;
using informers::Need;
using KindRole = OwnerGraph::KindRole;

constexpr std::array pod_keepers{api::Kind{"apps/v1", "ReplicaSet", "replicasets"},
                                 api::Kind{"apps/v1", "Deployment", "deployments"},
                                 api::Kind{"apps/v1", "StatefulSet", "statefulsets"}};

// All that is kept of an object of a kind that Berth does not queue.
struct UnqueuedObject {
  static UnqueuedObject decode(Json json) { return {api::decode_meta(json)}; }

  api::ObjectMeta meta;
};

Event not_queued_event(const api::Kind& kind, const api::ObjectMeta& object, std::string warning) {
  return {.regarding = {kind, object.key, object.uid},
          .type = Event::Type::Warning,
          .reason = "NotQueued",
          .note = std::move(warning)};
}

void warn_unless_enabled(ControllerContext& ctx, const api::Kind& kind, std::string_view framework) {
  if (ctx.config.has_framework(framework)) return;
  informers::Informer<UnqueuedObject> labelled(
      ctx.informers,
      {.label_selector = api::label::queue_name.string(), .need = informers::Need::Optional, .kind = kind});
  labelled.on_change([&ctx, kind, framework](const auto& before, const auto& after) {
    if (before || after->meta.controller) return;
    ctx.events.record(not_queued_event(
        kind, after->meta, lifecycle::outside_quota_warning(lifecycle::lacking_framework(framework), kind.name)));
  });
}

bool has_queue(const auto& owner) { return owner && owner->meta.labels.contains(api::label::queue_name); }

void follow(ControllerContext& ctx, OwnerGraph& owner_graph, const api::Kind& kind, KindRole role) {
  const Need need = role == KindRole::External ? Need::Optional : Need::OnDemand;
  owner_graph.follow(Informer<UnqueuedObject>(ctx.informers, {.stage = stage::jobs, .need = need, .kind = kind}), kind,
                     role);
}

bool is_followed(const api::Kind& kind, const config::Configuration& config) {
  return config.has_framework(api::framework_of(kind)) || lifecycle::is_external(kind, config);
}

template <typename Object>
void follow_unqueued(ControllerContext& ctx, OwnerGraph& owner_graph, const api::Kind& kind,
                     std::function<Object(Json)> decode) {
  Informer<Object> informer(ctx.informers,
                            {.stage = stage::jobs, .decode = std::move(decode), .need = Need::OnDemand, .kind = kind});
  owner_graph.follow(informer, kind, KindRole::Link);
  informer.on_change([&ctx, &owner_graph, kind](const auto& before, const auto& after) {
    if (has_queue(before) || !has_queue(after) || owner_graph.belongs_to_job(after->meta, kind.name)) return;
    ctx.events.record(not_queued_event(kind, after->meta, lifecycle::unqueued_kind_warning(kind, ctx.config)));
  });
}

}  // namespace

void follow_other_kinds(ControllerContext& ctx, OwnerGraph& owner_graph) {
  const config::Configuration& config = ctx.config;
  for (const config::ExternalKind& kind : config.external_kinds) {
    follow(ctx, owner_graph, {kind.api_version.str(), kind.name.str(), {}}, KindRole::External);
  }
  for (const api::JobKind& kind : api::built_in_kinds()) {
    if (is_followed(kind.kind(), config)) continue;
    // An elastic RayJob or RayService has the size of its cluster.
    if (kind.name.str() == "RayCluster") {
      follow_unqueued<api::Job>(ctx, owner_graph, kind.kind(),
                                [&kind](Json json) { return api::Job::decode(kind, json); });
    } else {
      follow_unqueued<UnqueuedObject>(ctx, owner_graph, kind.kind(), UnqueuedObject::decode);
    }
  }
  for (const api::Kind& kind : pod_keepers) {
    if (!is_followed(kind, config)) follow(ctx, owner_graph, kind, KindRole::PodKeeper);
  }
}

void warn_of_unqueued_kinds(ControllerContext& ctx) {
  warn_unless_enabled(ctx, api::Pod::kind, "pod");
  for (const api::ParentType* type : api::parent_type::all) warn_unless_enabled(ctx, type->kind, type->framework);
}

}  // namespace berth::controller
