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
    for (const auto& [rank, tenant] : queues.tenants(key.name)) {
      if (tenant->filing.tenure == cache::Filing::Tenure::Leaving) leaving.push_back(tenant->workload);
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

void Rehearsal::run(const std::function<bool()>& enough) {
  decide(enough);
  admitter_.tell_all(replica_.queues, replica_.nodes, now_);
}

void Rehearsal::decide(const std::function<bool()>& enough) {
  const std::function<bool()> done = [&] { return enough && enough(); };
  for (bool busy = true; busy && !done();) {
    busy = place(&Batch::serve_rooms);
    busy |= admit(done);
    busy |= !done() && place(&Batch::place_unqueued);
  }
}

bool Rehearsal::admit(const std::function<bool()>& enough) {
  const std::size_t doomed = decisions_.evictions.size();
  bool decided = false;
  while (!enough()) {
    ++steps_;
    const Outcome outcome = admitter_.step(replica_.queues, replica_.nodes, now_);
    append(decisions_.evictions, admitter_.take_evictions());
    if (outcome == Outcome::NothingToTry) break;
    if (outcome == Outcome::AwaitsReplanning) return true;
    decided = true;
  }
  return decided || decisions_.evictions.size() > doomed;
}

bool Rehearsal::place(void (Batch::*work)()) {
  Batch batch(replica_.nodes, replica_.config.scheduler, Instant());
  (batch.*work)();
  Decisions made = batch.take_decisions();
  append(decisions_.bindings, std::move(made.bindings));
  append(decisions_.notices, std::move(made.notices));
  append(decisions_.evictions, std::move(made.evictions));
  return batch.did_anything();
}

Rehearsal::Estimate Rehearsal::run_ahead(const api::ObjectKey& workload) {
  const cache::QueueState& queues = replica_.queues;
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
bool Rehearsal::clear_leavers() {
  const std::vector<cache::Ptr<api::Workload>> workloads = leaving_in(replica_.queues);
  for (const cache::Ptr<api::Workload>& workload : workloads) {
    remove(workload);
    replica_.queues.update(nullptr, requeued(*workload));
  }
  cache::NodeState& nodes = replica_.nodes;
  std::vector<api::PodPtr> pods;
  for (const cache::NodeId node : nodes.nodes_with_leavers()) {
    std::ranges::copy_if(nodes.cluster()[node].pods, std::back_inserter(pods),
                         [&](const api::PodPtr& pod) { return pod->meta.deleted || nodes.is_doomed(*pod); });
  }
  for (const api::PodPtr& pod : pods) nodes.remove_pod(pod->meta.key);
  return !workloads.empty() || !pods.empty();
}

void Rehearsal::remove(const cache::Ptr<api::Workload>& workload) {
  const api::ObjectKey& key = workload->meta.key;
  replica_.queues.update(workload, nullptr);
  settle_room(key, replica_.queues, replica_.nodes, now_);
  for (const cache::Footing& member : replica_.nodes.rooms().footings_of(key))
    replica_.nodes.remove_pod(member.pod->meta.key);
}

}  // namespace berth::scheduler
