#include "scheduler/dry_run.h"

#include <algorithm>

#include "scheduler/gangs/planned_pods.h"

namespace berth::scheduler {
namespace {

using Outcome = Admitter::Outcome;

// Somebody is waiting for the answer.
constexpr std::int64_t most_steps_ahead = 10'000;

void append(auto& to, auto from) { std::ranges::move(from, std::back_inserter(to)); }

std::vector<cache::Ptr<api::Workload>> leaving_in(const cache::QueueState& queues) {
  std::vector<cache::Ptr<api::Workload>> leaving;
  for (const auto& [key, queue] : queues.catalog().cluster_queues) {
    for (const auto& [rank, holder] : queues.reserving(key.name)) {
      if (holder->accounting.usage_state == cache::Accounting::UsageState::Evicting)
        leaving.push_back(holder->workload);
    }
  }
  return leaving;
}

cache::Ptr<api::Workload> requeued(const api::Workload& evicted) {
  auto workload = std::make_shared<api::Workload>(evicted);
  workload->status = {};
  return workload;
}

}  // namespace

void DryRun::run(const std::function<bool()>& enough) {
  decide(enough);
  admitter_.tell_all(snapshot_.queues, snapshot_.nodes, now_);
}

void DryRun::decide(const std::function<bool()>& enough) {
  const std::function<bool()> done = [&] { return enough && enough(); };
  for (bool busy = true; busy && !done();) {
    busy = place(&Batch::serve_rooms);
    busy |= admit(done);
    busy |= !done() && place(&Batch::place_unqueued);
  }
}

bool DryRun::admit(const std::function<bool()>& enough) {
  const std::size_t doomed = decisions_.evictions.size();
  bool decided = false;
  while (!enough()) {
    ++steps_;
    const Outcome outcome = admitter_.step(snapshot_.queues, snapshot_.nodes, now_);
    append(decisions_.evictions, admitter_.take_evictions());
    if (outcome == Outcome::NothingToTry) break;
    if (outcome == Outcome::AwaitsReplanning) return true;
    decided = true;
  }
  return decided || decisions_.evictions.size() > doomed;
}

bool DryRun::place(void (Batch::*work)()) {
  Batch batch(snapshot_.nodes, snapshot_.config.scheduler, Instant());
  (batch.*work)();
  Decisions made = batch.take_decisions();
  append(decisions_.bindings, std::move(made.bindings));
  append(decisions_.pending_pods, std::move(made.pending_pods));
  append(decisions_.evictions, std::move(made.evictions));
  return batch.did_anything();
}

DryRun::Estimate DryRun::run_ahead(const api::ObjectKey& workload) {
  const cache::QueueState& queues = snapshot_.queues;
  const std::int64_t last_step = steps_ + most_steps_ahead;
  const auto is_admitted = [&] { return queues.find(workload)->assumed.has_value(); };
  const auto enough = [&] { return is_admitted() || steps_ > last_step; };
  for (;;) {
    decide(enough);
    if (is_admitted()) return {.start = now_};
    if (enough()) return {.not_before = now_};
    if (clear_leavers()) continue;

    const auto& endings = queues.endings();
    std::optional<Time> next = queues.next_alarm();
    if (!endings.empty()) next = std::min(endings.begin()->first.first, next.value_or(Time::max()));
    if (!next) return {};
    now_ = std::max(now_, *next);
    while (!endings.empty() && endings.begin()->first.first <= now_)
      remove(cache::Ptr<api::Workload>(endings.begin()->second->workload));
  }
}

// Returns whether there were any.
bool DryRun::clear_leavers() {
  const std::vector<cache::Ptr<api::Workload>> workloads = leaving_in(snapshot_.queues);
  for (const cache::Ptr<api::Workload>& workload : workloads) {
    remove(workload);
    snapshot_.queues.update(nullptr, requeued(*workload));
  }
  cache::NodeState& nodes = snapshot_.nodes;
  std::vector<api::PodPtr> pods;
  for (const cache::NodeId node : nodes.nodes_with_leaving_pods()) {
    std::ranges::copy_if(nodes.cluster()[node].pods, std::back_inserter(pods),
                         [&](const api::PodPtr& pod) { return pod->meta.deleted || nodes.is_assumed_evicted(*pod); });
  }
  for (const api::PodPtr& pod : pods) nodes.remove_pod(pod->meta.key);
  return !workloads.empty() || !pods.empty();
}

void DryRun::remove(const cache::Ptr<api::Workload>& workload) {
  const api::ObjectKey& key = workload->meta.key;
  snapshot_.queues.update(workload, nullptr);
  sync_placeholders(key, snapshot_.queues, snapshot_.nodes, now_);
  for (const cache::PodPlacement& member : snapshot_.nodes.gangs().placements_of(key))
    snapshot_.nodes.remove_pod(member.pod->meta.key);
}

}  // namespace berth::scheduler
