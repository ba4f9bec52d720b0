#include "scheduler/dry_run.h"

#include <algorithm>
#include <iterator>

namespace berth::scheduler {
namespace {

// Bounds `run_ahead`, since a user is waiting for the answer.
constexpr std::int64_t most_steps_ahead = 10'000;

void append(auto& to, auto& from) { std::ranges::move(from, std::back_inserter(to)); }

std::vector<const cache::WorkloadInfo*> giving_up_quota_in(const cache::QueueState& queues) {
  std::vector<const cache::WorkloadInfo*> leaving;
  for (const auto& [key, queue] : queues.catalog().cluster_queues) {
    for (const auto& [order, entry] : queues.quota().reserving(key.name)) {
      if (entry->accounting.usage_state == cache::Accounting::UsageState::Evicting || entry->shrinkage)
        leaving.push_back(entry);
    }
  }
  return leaving;
}

cache::Ptr<api::Workload> requeued(const api::Workload& evicted) {
  auto workload = std::make_shared<api::Workload>(evicted);
  workload->status = {};
  return workload;
}

std::optional<Time> next_turn_of_reservations(const cache::QueueState& queues, Time now) {
  std::optional<Time> next;
  for (const auto& [key, reservation] : queues.catalog().reservations) {
    for (const Time turn : {reservation->spec.start, reservation->spec.end()}) {
      if (turn > now) next = earliest({next, turn});
    }
  }
  return next;
}

}  // namespace

void DryRun::run() {
  const auto never = [] { return false; };
  run_cycles(never);
  if (snapshot_.queues.pending().refresh_stale_reasons() > 0) run_cycles(never);
  snapshot_.scheduler.complete_pending_reasons(now_);
  admission_steps_ = 0;
}

bool DryRun::is_at_rest() const {
  return !next_change() && giving_up_quota_in(snapshot_.queues).empty() &&
         snapshot_.nodes.nodes_with_leaving_pods().empty();
}

std::optional<Time> DryRun::next_change() const {
  const cache::QueueState& queues = snapshot_.queues;
  const auto& endings = queues.quota().endings();
  const std::optional<Time> next_end = endings.empty() ? std::nullopt : std::optional(endings.begin()->first.first);
  return earliest({next_end, queues.pending().next_retry(), next_turn_of_reservations(queues, now_)});
}

void DryRun::run_cycles(const std::function<bool()>& is_enough) {
  const Scheduler::Sink record = [&](Decisions made) {
    if (made.admission) ++admission_steps_;
    for (const api::ObjectKey& key : made.stale.workloads) {
      const cache::WorkloadInfo* entry = snapshot_.queues.find(key);
      if (entry != nullptr && entry->assumed && starts_.try_emplace(key, now_).second) admitted_.push_back(key);
    }
    append(decisions_.bindings, made.bindings);
    append(decisions_.pending_pods, made.pending_pods);
    append(decisions_.evictions, made.evictions);
    return !is_enough();
  };
  while (!is_enough() && snapshot_.scheduler.cycle({.wall = now_}, record).pace != CycleResult::Pace::Idle) continue;
}

DryRun::Estimate DryRun::run_ahead(const api::ObjectKey& workload) {
  const auto is_enough = [&] { return starts_.contains(workload) || admission_steps_ > most_steps_ahead; };
  for (;;) {
    run_cycles(is_enough);
    if (starts_.contains(workload)) return {.start = starts_.at(workload)};
    if (is_enough()) return {.not_before = now_};
    if (remove_what_is_leaving()) continue;

    const std::optional<Time> next = next_change();
    if (!next) return {};
    now_ = std::max(now_, *next);
    const auto& endings = snapshot_.queues.quota().endings();
    while (!endings.empty() && endings.begin()->first.first <= now_)
      remove(cache::Ptr<api::Workload>(endings.begin()->second->workload));
  }
}

// Returns whether anything was leaving.
bool DryRun::remove_what_is_leaving() {
  const std::vector<const cache::WorkloadInfo*> workloads = giving_up_quota_in(snapshot_.queues);
  for (const cache::WorkloadInfo* entry : workloads) {
    const cache::Ptr<api::Workload> workload = entry->workload;
    if (entry->shrinkage) {
      snapshot_.update(workload, cache::Ptr<api::Workload>(entry->resized), now_);
      continue;
    }
    remove(workload);
    snapshot_.update(nullptr, requeued(*workload), now_);
  }
  cache::NodeState& nodes = snapshot_.nodes;
  std::vector<api::PodPtr> pods;
  for (const cache::NodeId node : nodes.nodes_with_leaving_pods()) {
    std::ranges::copy_if(nodes.cluster()[node].pods, std::back_inserter(pods),
                         [&](const api::PodPtr& pod) { return nodes.is_leaving(*pod); });
  }
  for (const api::PodPtr& pod : pods) nodes.remove_pod(pod->meta.key);
  return !workloads.empty() || !pods.empty();
}

void DryRun::remove(const cache::Ptr<api::Workload>& workload) {
  snapshot_.update(workload, nullptr, now_);
  for (const cache::PodPlacement& member : snapshot_.nodes.gangs().placements_of(workload->gang()))
    snapshot_.nodes.remove_pod(member.pod->meta.key);
}

}  // namespace berth::scheduler
