#include "controller/server/webhook_context.h"

#include "api/keys.h"
#include "lifecycle/webhooks/gated_webhooks.h"
#include "lifecycle/webhooks/job_webhooks.h"
#include "lifecycle/webhooks/pod_edits.h"

namespace berth::controller {

lifecycle::WebhookContext job_context_of(const lifecycle::AdmissionRequest& request, const NamespacePolicy& namespaces,
                                         const OwnerGraph& owner_graph, const config::Configuration& config) {
  api::ObjectMeta meta = api::decode_meta(request.object);
  meta.key.ns = request.key.ns;
  const lifecycle::NamespaceSettings settings = namespaces.settings_of(meta.key.ns);
  const std::string_view api_version = request.object["apiVersion"].text();
  const informers::Availability availability = owner_graph.note_arrival(
      {.api_version = api_version, .kind = request.kind}, meta.labels.contains(api::label::queue_name));
  OwnerGraph::QueuedAncestor ancestor;
  if (const api::JobKind* kind = meta.controller ? lifecycle::enabled_kind_of(request, config) : nullptr) {
    api::Job job = api::Job::decode(*kind, request.object);
    job.meta.key.ns = meta.key.ns;
    if (!request.old_object) job.meta.created = {};
    ancestor = owner_graph.trace(job);
  } else {
    ancestor = owner_graph.trace(meta, request.kind);
  }
  return {.ns = settings,
          .has_queued_ancestor = ancestor.has_queued_ancestor(),
          .belongs_to_job = !ancestor.is_uncounted && owner_graph.belongs_to_job(meta, request.kind),
          .is_forbidden = availability == informers::Availability::Forbidden,
          .is_served = availability == informers::Availability::Listed,
          .inherited_queue = ancestor.inherited_queue};
}

lifecycle::WebhookContext gated_context_of(const lifecycle::AdmissionRequest& request,
                                           const NamespacePolicy& namespaces, const OwnerGraph& owner_graph,
                                           const ReservingWorkloads& workloads) {
  lifecycle::WebhookContext context{.ns = namespaces.settings_of(request.key.ns)};
  // Tracing a parent's pod would have every ReplicaSet listed, only to find the parent.
  if (!lifecycle::suspending_parent(request.object).empty()) return context;
  api::ObjectMeta meta = api::decode_meta(request.object);
  meta.key.ns = request.key.ns;
  const OwnerGraph::QueuedAncestor ancestor = owner_graph.trace(meta, request.kind);
  if (const api::ParentType* type = api::parent_type::of_kind(request.kind)) {
    const api::ObjectKey named =
        lifecycle::workload_named_by(lifecycle::main_template(*type, request.object), meta.key.ns);
    context.names_a_reserving_workload = !ancestor.is_uncounted && workloads.find(named) != nullptr;
  } else if (ancestor.state == OwnerGraph::AncestorState::Admitted && ancestor.is_queued_parent) {
    // An admitted job's own pods name its Workload, and are told by that.
    return context;
  }
  context.belongs_to_job = owner_graph.belongs_to_job(meta, request.kind);
  context.has_queued_ancestor = ancestor.has_queued_ancestor();
  return context;
}

}  // namespace berth::controller
