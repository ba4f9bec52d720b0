#include "lifecycle/workload/informative.h"

#include <array>

namespace berth::lifecycle {
namespace {

namespace condition = api::condition;
namespace reason = api::reason;

// Only Pending and Inadmissible merely inform. Other reasons, such as AdmissionGated or OnHold, Berth reads back.
bool is_cause_of_waiting(const api::Condition& stated) {
  return stated.type == condition::quota_reserved && stated.status == api::Condition::Status::False &&
         (stated.reason == reason::pending || stated.reason == reason::inadmissible);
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

}  // namespace

bool only_informs(const api::WorkloadStatus& stored, const WorkloadProgress& progress,
                  const config::Configuration& config) {
  if (!progress.notices.empty() || progress.status == stored) return false;
  const bool blocks = config.wait_for_pods_ready && config.wait_for_pods_ready->block_admission;
  return without_information(stored, blocks) == without_information(progress.status, blocks);
}

bool moves_through_queue(const api::Workload* before, const api::Workload* after) {
  if (before == nullptr || after == nullptr) return true;
  const auto place = [](const api::WorkloadStatus& status) {
    return std::array{status.reservation() != nullptr, status.is_finished()};
  };
  return place(before->status) != place(after->status);
}

}  // namespace berth::lifecycle
