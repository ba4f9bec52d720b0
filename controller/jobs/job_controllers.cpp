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

JobControllers::JobControllers(Runtime& runtime, QueueFeed& feed, NamespacePolicy& namespaces, Ancestry& ancestry,
                               const Hooks& hooks)
    : ancestry_(ancestry) {
  for (const api::JobKind* kind : config::described_kinds(runtime.config)) {
    if (!runtime.config.has_framework(kind->framework())) continue;
    controllers_.push_back(std::make_unique<JobController>(*kind, runtime, feed, namespaces, ancestry, hooks));
  }
  follow_other_kinds(runtime, ancestry);
}

JobControllers::~JobControllers() = default;

void JobControllers::start() {
  for (const auto& controller : controllers_) controller->start();
}

std::optional<lifecycle::JobReport> JobControllers::report(const api::Workload& workload,
                                                           const cache::QueueCatalog& catalog) const {
  if (!controllers_.empty() && is_orphan(workload)) return lifecycle::JobReport{.ending = owner_not_found()};
  for (const auto& controller : controllers_) {
    if (controller->owner_key(workload.meta)) return controller->report(workload, catalog);
  }
  return std::nullopt;
}

std::optional<api::ObjectRef> JobControllers::ref_of_job(const api::Workload& workload) const {
  return ancestry_.job_controlling(workload.meta);
}

// An admitted job's own pods name its Workload, so one that does not is left over from before the admission.
bool JobControllers::withholds(const api::Pod& pod) const {
  const Ancestry::Lineage lineage = ancestry_.trace(pod.meta);
  return lineage.standing == Ancestry::Standing::Admitted ? lineage.is_queued_parent
                                                          : lineage.standing != Ancestry::Standing::Free;
}

}  // namespace berth::controller
