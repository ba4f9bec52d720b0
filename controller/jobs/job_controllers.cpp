#include "controller/jobs/job_controllers.h"

#include "api/keys.h"
#include "api/kinds/job_kind.h"
#include "config/integrations.h"
#include "controller/jobs/job_controller.h"
#include "controller/jobs/other_kinds.h"

namespace berth::controller {
namespace {

// Deleting a job with the `Orphan` policy takes the owner reference off its Workload.
bool is_orphan(const api::Workload& workload) {
  return !workload.meta.controller && !workload.group && workload.meta.labels.contains(api::label::job_uid) &&
         workload.meta.has_finalizer(api::in_use_finalizer);
}

}  // namespace

JobControllers::JobControllers(ControllerContext& ctx, QueueEventHandlers& handlers, NamespacePolicy& namespaces,
                               OwnerGraph& owner_graph, const Hooks& hooks)
    : owner_graph_(owner_graph) {
  for (const api::JobKind* kind : config::described_kinds(ctx.config)) {
    if (!ctx.config.has_framework(kind->framework())) continue;
    controllers_.push_back(std::make_unique<JobController>(*kind, ctx, handlers, namespaces, owner_graph, hooks));
  }
  follow_other_kinds(ctx, owner_graph);
}

JobControllers::~JobControllers() = default;

void JobControllers::start() {
  for (const auto& controller : controllers_) controller->start();
}

void JobControllers::for_each(const std::function<void(const cache::Ptr<api::Job>&)>& visit) const {
  for (const auto& controller : controllers_) controller->jobs().for_each(visit);
}

std::optional<lifecycle::JobReport> JobControllers::report(const api::Workload& workload,
                                                           const cache::QueueCatalog& catalog) const {
  if (!controllers_.empty() && is_orphan(workload)) return lifecycle::JobReport{.ending = owner_not_found()};
  for (const auto& controller : controllers_) {
    if (controller->owner_key(workload.meta)) return controller->report(workload, catalog);
  }
  return std::nullopt;
}

// An admitted job's own pods name its Workload, so one that does not is left over from before the admission. An
// early pod waits until the Headcount has had it name its Workload.
bool JobControllers::withholds(const api::Pod& pod) const {
  const OwnerGraph::QueuedAncestor ancestor = owner_graph_.trace(pod.meta);
  return ancestor.state == OwnerGraph::AncestorState::Admitted ? ancestor.is_queued_parent || ancestor.is_early
                                                               : ancestor.state != OwnerGraph::AncestorState::Free;
}

}  // namespace berth::controller
