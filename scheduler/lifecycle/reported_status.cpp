#include "scheduler/lifecycle/reported_status.h"

#include <algorithm>

namespace berth::scheduler {

namespace condition = api::condition;
namespace reason = api::reason;

void follow_reclaimable(api::WorkloadStatus& status, const JobReport& job) {
  if (status.reservation() == nullptr) status.reclaimable = {};
  for (const auto& [name, count] : job.reclaimable) {
    status.reclaimable[name] = std::max(status.reclaimable.get(name), count);
  }
}

void follow_replacements(api::WorkloadStatus& status, const JobReport& job, const api::Stamp& stamp) {
  if (!job.lacks_pods) return;
  api::Conditions& conditions = status.conditions;
  const api::Name& type = condition::waiting_for_replacement_pods;
  if (!*job.lacks_pods) {
    if (conditions.is_true(type)) conditions.set(type, false, "PodsReady", "No pods need replacement", stamp);
  } else if (const api::Condition* evicted = conditions.if_true(condition::evicted)) {
    conditions.set(type, true, api::Name(evicted->reason), evicted->message.string(), stamp);
  } else if (!conditions.is_true(type)) {
    conditions.set(type, true, "PodsFailed", "Some Failed pods need replacement", stamp);
  }
}

void follow_readiness(api::WorkloadStatus& status, const JobReport& job, const api::Stamp& stamp) {
  const auto set = [&](bool ready, const api::Name& why, std::string_view message) {
    status.conditions.set(condition::pods_ready, ready, why, message, stamp);
  };
  const api::Condition* known = status.conditions.find(condition::pods_ready);
  const bool was_ready = status.conditions.is_true(condition::pods_ready);
  const bool recovering = known != nullptr && known->reason == reason::wait_for_recovery;
  if (!status.is_admitted() || (!job.pods_ready && !was_ready && !recovering)) {
    if (known == nullptr || known->reason != reason::wait_for_start) {
      set(false, reason::wait_for_start, "Not all pods are ready or succeeded");
    }
  } else if (job.pods_ready && !was_ready) {
    set(true, recovering ? "Recovered" : "Started", "All pods reached readiness and the workload is running");
  } else if (!job.pods_ready && was_ready) {
    set(false, reason::wait_for_recovery, "At least one pod has failed, waiting for recovery");
  }
}

}  // namespace berth::scheduler
