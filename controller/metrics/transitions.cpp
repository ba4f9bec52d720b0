#include "controller/metrics/transitions.h"

#include <algorithm>

namespace berth::controller::metrics {
namespace {

namespace condition = api::condition;
using api::Condition;
using api::WorkloadStatus;

// Conditions keep whole seconds. A change that is seen within its second is taken to have happened just now.
Time moment_of(const Condition& change, Time now) {
  return std::clamp<Time>(now, change.since, change.since + std::chrono::seconds{1});
}

Time queued_at(const api::Workload& workload) {
  const Condition* requeued = workload.status.conditions.find(condition::requeued);
  return requeued != nullptr ? requeued->since : workload.meta.created;
}

std::int32_t count_in(const WorkloadStatus& status, const api::EvictionCount& like) {
  const auto found = std::ranges::find_if(status.evictions, [&](const api::EvictionCount& row) {
    return row.reason == like.reason && row.underlying_cause == like.underlying_cause;
  });
  return found == status.evictions.end() ? 0 : found->count;
}

// A Workload that was neither admitted nor holding quota had nothing to be evicted from.
std::vector<Transitions::Eviction> new_evictions(const WorkloadStatus& before, const WorkloadStatus& after) {
  if (!before.admission && !after.admission) return {};
  const Condition* evicted = after.conditions.if_true(condition::evicted);
  const Condition* ready = before.conditions.if_true(condition::pods_ready);
  std::vector<Transitions::Eviction> evictions;
  for (const api::EvictionCount& row : after.evictions) {
    const std::int32_t known = std::max(count_in(before, row), 0);
    if (row.count <= known) continue;
    evictions.push_back({row.reason, row.underlying_cause, row.count - known, known == 0, std::nullopt});
    if (evicted != nullptr && ready != nullptr) evictions.back().ready_for = evicted->since - ready->since;
  }
  return evictions;
}

std::optional<Transitions::PreemptedBy> preemption_of(const api::Workload& victim) {
  const Name queue = api::preemptor_queue(victim);
  if (queue.empty()) return std::nullopt;
  return Transitions::PreemptedBy{queue, victim.status.conditions.find(condition::preempted)->reason};
}

void note_progress(Transitions& out, const WorkloadStatus& before, const api::Workload& after, Time now) {
  const api::Conditions& conditions = after.status.conditions;
  const Condition* reserved = conditions.if_true(condition::quota_reserved);
  if (reserved == nullptr) return;
  // If it has been round the queue unseen, it is as new as one that had no quota.
  const bool lapped =
      (!out.evictions.empty() || before.is_evicted()) && conditions.if_false(condition::evicted) != nullptr;
  const auto if_new = [&](const Name& type) {
    return lapped || !before.conditions.is_true(type) ? conditions.if_true(type) : nullptr;
  };

  if (if_new(condition::quota_reserved) != nullptr) out.reserved = moment_of(*reserved, now) - queued_at(after);
  const Condition* admitted = conditions.if_true(condition::admitted);
  if (admitted == nullptr) return;
  if (if_new(condition::admitted) != nullptr) {
    // A slice is admitted as of its job's start, which may be long before the slice was made.
    const Time since = admitted->since < reserved->since ? now : moment_of(*admitted, now);
    out.admitted = since - queued_at(after);
    if (!after.status.checks.empty()) out.checked = whole_seconds(since) - reserved->since;
  }
  const Condition* ready = if_new(condition::pods_ready);
  if (ready != nullptr && ready->reason.str() == "Started" && ready->since >= admitted->since) {
    out.ready = moment_of(*ready, now) - queued_at(after);
    out.started = ready->since - admitted->since;
  }
}

}  // namespace

Transitions transitions_between(const api::Workload& before, const api::Workload& after, Time now) {
  Transitions out{.evictions = new_evictions(before.status, after.status),
                  .finished = after.status.is_finished() && !before.status.is_finished()};
  note_progress(out, before.status, after, now);
  if (std::ranges::count(out.evictions, api::reason::preempted, &Transitions::Eviction::reason) > 0) {
    out.preemption = preemption_of(after);
  }
  const Condition* evicted = after.status.conditions.if_true(condition::evicted);
  const Condition* unreserved = after.status.conditions.if_false(condition::quota_reserved);
  if (evicted != nullptr && unreserved != nullptr && before.status.reservation() != nullptr) {
    out.release = {evicted->reason, moment_of(*unreserved, now) - evicted->since};
  }
  return out;
}

}  // namespace berth::controller::metrics
