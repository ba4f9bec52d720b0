#include "lifecycle/workload/detour.h"

#include <fmt/core.h>

#include "api/keys.h"

namespace berth::lifecycle {
namespace {

namespace condition = api::condition;
using Action = WorkloadProgress::Action;

bool has_stopped(const JobReport* job) { return job != nullptr && (job->stopped || job->ending); }

bool is_being_deactivated(const api::WorkloadStatus& status) {
  return status.conditions.is_true(condition::deactivation_target);
}

// Whether Berth made the Workload for a job, and so makes another if this one is deleted.
bool is_replaceable(const api::Workload& workload) { return workload.meta.labels.contains(api::label::job_uid); }

}  // namespace

bool holds_up_quota(const api::Workload& stored, const WorkloadProgress& progress) {
  const api::WorkloadStatus& was = stored.status;
  const api::WorkloadStatus& next = progress.status;
  if (was.is_finished()) return false;
  if (next.is_finished()) return true;
  if (was.reservation() == nullptr) return false;
  return next.reservation() == nullptr || next.is_evicted() != was.is_evicted() ||
         next.is_evicted_by_deactivation() != was.is_evicted_by_deactivation() ||
         next.is_admitted() != was.is_admitted() || is_being_deactivated(next) ||
         progress.action == Action::DropFinalizer;
}

api::WorkloadStatus unstored_status(const api::Workload& stored, const WorkloadProgress& progress, Time now) {
  if (progress.status.is_admitted() && !stored.status.is_admitted()) return stored.status;
  api::WorkloadStatus status = progress.status;
  if (const api::Condition* target = progress.status.conditions.if_true(condition::deactivation_target)) {
    status.conditions.set(condition::evicted, true, api::reason::deactivated,
                          fmt::format("The workload is deactivated due to {}", target->message.str()), {now});
  }
  return status;
}

Detour detour_for(const api::Workload& unstored, const JobReport* job) {
  const api::WorkloadStatus& status = unstored.status;
  const Action let_go = unstored.meta.has_finalizer(api::in_use_finalizer) ? Action::DropFinalizer : Action::None;
  if (status.is_finished()) return {true, let_go};
  const bool vacated = job != nullptr ? has_stopped(job) : unstored.meta.deleted || !unstored.active;
  if (unstored.meta.deleted) return {vacated, vacated ? let_go : Action::None};
  // A deactivated Workload is not deleted, since its replacement would be active.
  if (!unstored.active) return {vacated};
  if (is_being_deactivated(status)) return {vacated, Action::Deactivate};
  return {vacated, vacated && is_replaceable(unstored) ? Action::Delete : Action::None};
}

bool lingers(const api::Workload& stored, const JobReport* job) {
  return stored.meta.deleted && !stored.meta.has_finalizer(api::in_use_finalizer) && has_stopped(job);
}

}  // namespace berth::lifecycle
