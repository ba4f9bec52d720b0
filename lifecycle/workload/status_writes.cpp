#include "lifecycle/workload/status_writes.h"

#include <fmt/core.h>

#include <array>

#include "api/keys.h"

namespace berth::lifecycle {
namespace {

namespace condition = api::condition;
namespace reason = api::reason;
using Action = WorkloadProgress::Action;

// Only Pending, Inadmissible and their kinds merely inform. Other reasons, such as AdmissionGated or OnHold, Berth
// reads back.
bool is_cause_of_waiting(const api::Condition& stated) {
  return stated.type == condition::quota_reserved && stated.status == api::Condition::Status::False &&
         (reason::is_in_line(stated.reason) || stated.reason == reason::inadmissible ||
          stated.reason == reason::misconfigured || stated.reason == reason::suspended);
}

// Only the first PodsReady merely informs. A later loss of readiness starts the recovery timeout, and a recovery ends
// it.
bool is_first_readiness(const api::Condition& stated) {
  return stated.type == condition::pods_ready &&
         (stated.reason == reason::wait_for_start || stated.reason.str() == "Started");
}

api::WorkloadStatus without_information(const api::WorkloadStatus& status, bool readiness_blocks) {
  api::WorkloadStatus rest = status;
  rest.resource_requests.clear();
  for (const api::Condition& stated : status.conditions) {
    if (is_cause_of_waiting(stated) || (is_first_readiness(stated) && !readiness_blocks))
      rest.conditions.erase(stated.type);
  }
  return rest;
}

// Whether the status gives no cause of waiting, or only the one that needs nobody's attention.
bool is_routine(const api::WorkloadStatus& status) {
  const api::Condition* cause = status.conditions.find(condition::quota_reserved);
  return cause == nullptr || cause->reason == reason::waiting_for_quota;
}

bool has_stopped(const JobReport* job) { return job != nullptr && (job->stopped || job->ending); }

bool is_being_deactivated(const api::WorkloadStatus& status) {
  return status.conditions.is_true(condition::deactivation_target);
}

// Whether Berth made the Workload for a job, and so makes another if this one is deleted.
bool is_replaceable(const api::Workload& workload) { return workload.meta.labels.contains(api::label::job_uid); }

}  // namespace

bool only_informs(const api::WorkloadStatus& stored, const WorkloadProgress& progress,
                  const config::Configuration& config) {
  if (!progress.notices.empty() || progress.status == stored) return false;
  const bool blocks = config.wait_for_pods_ready && config.wait_for_pods_ready->block_admission;
  return without_information(stored, blocks) == without_information(progress.status, blocks);
}

Duration patience_in_burst(const api::WorkloadStatus& stored, const WorkloadProgress& progress,
                           const config::Configuration& config, std::int32_t waiting) {
  // The first of a long line have said that it waits for quota, and the rest would only say the same.
  constexpr std::int32_t long_line = 32;
  if (!only_informs(stored, progress, config)) return {};
  const bool is_old_news = waiting > long_line && is_routine(stored) && is_routine(progress.status);
  return is_old_news ? std::chrono::seconds{120} : std::chrono::seconds{5};
}

bool moves_through_queue(const api::Workload* before, const api::Workload* after) {
  if (before == nullptr || after == nullptr) return true;
  const auto place = [](const api::WorkloadStatus& status) {
    return std::array{status.reservation() != nullptr, status.is_finished()};
  };
  return place(before->status) != place(after->status);
}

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
