#include "lifecycle/workload/reported_status.h"

#include <algorithm>
#include <string>
#include <string_view>

namespace berth::lifecycle {

namespace condition = api::condition;
namespace reason = api::reason;

namespace {

// Berth reads these two texts back: after a restart, only they tell the start of a later stage from a recovery.
constexpr std::string_view stages_to_come = "; later stages wait their turn";
constexpr std::string_view later_stage_unready = "Not all pods of the next stage are ready or succeeded";

bool awaits_later_stage(const api::Condition* readiness) {
  return readiness != nullptr && readiness->message.str() == later_stage_unready;
}

}  // namespace

void follow_reclaimable(api::WorkloadStatus& status, const JobReport& job) {
  if (status.reservation() == nullptr) status.reclaimable = {};
  for (const auto& [name, count] : job.reclaimable) {
    status.reclaimable[name] = std::max(status.reclaimable.get(name), count);
  }
}

void follow_replacements(api::WorkloadStatus& status, const JobReport& job, const api::Stamp& stamp) {
  if (!job.lacks_pods) return;
  api::Conditions& conditions = status.conditions;
  const Name& type = condition::waiting_for_replacement_pods;
  if (!*job.lacks_pods) {
    if (conditions.is_true(type)) conditions.set(type, false, "PodsReady", "No pods need replacement", stamp);
  } else if (const api::Condition* evicted = conditions.if_true(condition::evicted)) {
    conditions.set(type, true, Name(evicted->reason), evicted->message.string(), stamp);
  } else if (!conditions.is_true(type)) {
    conditions.set(type, true, "PodsFailed", "Some Failed pods need replacement", stamp);
  }
}

void follow_readiness(api::WorkloadStatus& status, const JobReport& job, const api::Stamp& stamp) {
  const auto set = [&](bool ready, const Name& why, std::string_view message, bool has_more = false) {
    status.conditions.set(condition::pods_ready, ready, why,
                          std::string(message).append(has_more ? stages_to_come : ""), stamp);
  };
  constexpr std::string_view all_ready = "All pods reached readiness and the workload is running";
  const api::Condition* known = status.conditions.find(condition::pods_ready);
  const Name why = known != nullptr ? known->reason : Name();
  const bool was_ready = status.conditions.is_true(condition::pods_ready);
  const bool had_more = known != nullptr && known->message.str().ends_with(stages_to_come);
  const bool has_more = job.startup.has_stages_to_come;
  const bool later = awaits_later_stage(known);
  const bool has_started = was_ready || later || why == reason::wait_for_recovery;
  if (!status.is_admitted() || (!job.pods_ready && !has_started)) {
    if (why != reason::wait_for_start || later)
      set(false, reason::wait_for_start, "Not all pods are ready or succeeded");
  } else if (job.pods_ready && !was_ready) {
    set(true, later ? "StageStarted" : has_started ? "Recovered" : "Started", all_ready, has_more);
  } else if (job.pods_ready) {
    if (had_more != has_more) set(true, why, all_ready, has_more);
  } else if (had_more && job.startup.awaits_later_stage) {
    // The new stage's timeout counts from now, even if PodsReady was already false at the end of the stage before.
    status.conditions.erase(condition::pods_ready);
    set(false, reason::wait_for_start, later_stage_unready);
  } else if (was_ready) {
    set(false, reason::wait_for_recovery, "At least one pod has failed, waiting for recovery", had_more);
  }
}

void carry_on_from(const api::WorkloadStatus& predecessor, api::WorkloadStatus& status, const api::Stamp& stamp) {
  status.past_execution_seconds = predecessor.past_execution_seconds;
  for (const Name& type : {condition::admitted, condition::pods_ready}) {
    const api::Condition* earlier = predecessor.conditions.find(type);
    if (earlier == nullptr || !predecessor.is_admitted()) continue;
    status.conditions.erase(type);
    status.conditions.set(type, earlier->status == api::Condition::Status::True, earlier->reason,
                          earlier->message.str(), {earlier->since, stamp.generation});
  }
  if (status.conditions.is_true(condition::pods_ready))
    status.conditions.set(condition::pods_ready, false, reason::wait_for_recovery,
                          "The job has grown, and its new pods are not ready yet", stamp);
}

Time ready_by(const api::WorkloadStatus& status, const api::Startup& startup, Duration timeout) {
  // Keeps `timeout` times the number of turns within a Duration.
  constexpr std::int32_t most_turns = 10'000;
  const api::Condition* unready = status.conditions.find(condition::pods_ready);
  const bool has_run =
      unready != nullptr && (unready->reason == reason::wait_for_recovery || awaits_later_stage(unready));
  const Time since = (has_run ? unready : status.conditions.find(condition::admitted))->since;
  const Time latest = since + (timeout * std::min(startup.turns, most_turns));
  return startup.turn_began ? std::min(latest, std::max(since, *startup.turn_began) + timeout) : latest;
}

}  // namespace berth::lifecycle
