#include "lifecycle/workload/waiting_notice.h"

#include <fmt/core.h>

#include "api/keys.h"
#include "lifecycle/workload/checks.h"

namespace berth::lifecycle {
namespace {

using State = api::CheckState::State;

Notice notice_of(const Name& why, const Name& message) {
  const bool gated = why == api::reason::admission_gated;
  return {!gated, gated ? why : api::reason::pending, message.string(), Notice::Audience::WorkloadAndJob};
}

}  // namespace

std::optional<Notice> waiting_notice(const cache::WorkloadInfo& entry, const cache::QueueState& queues) {
  const api::Workload& workload = *entry.workload;
  const api::WorkloadStatus& status = workload.status;
  if (!workload.active || workload.meta.deleted || status.is_finished() || status.is_admitted()) return std::nullopt;
  if (const api::Condition* unreserved = status.conditions.if_false(api::condition::quota_reserved)) {
    if (unreserved->reason == api::reason::on_hold) return std::nullopt;
    Notice notice = notice_of(unreserved->reason, unreserved->message);
    // The condition says only that the ClusterQueue is inactive, and a Job's user may not be allowed to read why.
    const cache::ActiveCondition* queue = queues.active_condition(entry.accounting.cluster_queue);
    if (queue != nullptr && !queue->active) notice.message += fmt::format(". {}", queue->message.str());
    return notice;
  }
  if (status.reservation() == nullptr || status.is_evicted() || status.find_check(State::Pending) == nullptr) {
    return std::nullopt;
  }
  return Notice{false, "UpdatedAdmissionCheck",
                fmt::format("Quota is reserved; waiting for {}", describe_checks(status, State::Pending)),
                Notice::Audience::WorkloadAndJob};
}

}  // namespace berth::lifecycle
