#include "controller/pods/evictor.h"

#include <fmt/core.h>

#include <utility>

#include "controller/framework/metric_notes.h"
#include "controller/pods/requests.h"

namespace berth::controller::pods {
namespace {

using client::Outcome;
using scheduler::PodEviction;

constexpr int eviction_workers = 16;

bool has_stopped_waiting(const api::ObjectRef& preemptor, const NodeEventHandlers& handlers) {
  return preemptor.kind == api::Pod::kind &&
         !handlers.latest_unbound({.meta = {.key = preemptor.key, .uid = preemptor.uid}});
}

// A pod is named as kube-scheduler names it.
std::string describe(const api::ObjectRef& preemptor, const api::Pod& victim) {
  return preemptor.kind == api::Pod::kind ? fmt::format("pod {}", preemptor.uid.str())
                                          : api::mention(preemptor.kind.name, preemptor.key, victim.meta.key.ns);
}

client::Request mark_victim(const api::Pod& victim, bool is_surplus, const ControllerContext& ctx) {
  if (is_surplus) return requests::untrack(victim);
  const std::string message =
      fmt::format("{}: preempted to make room for a pod of higher priority", ctx.config.scheduler.name.str());
  return requests::mark_disrupted(victim, "PreemptionByScheduler", message, ctx.loop.wall_time());
}

}  // namespace

Evictor::Evictor(ControllerContext& ctx, NodeEventHandlers& handlers, AwaitsWorkload awaits_workload)
    : ctx_(ctx),
      handlers_(handlers),
      awaits_workload_(std::move(awaits_workload)),
      reconciler_(ctx, "preemption of pod", eviction_workers, [this](const auto& key) { return reconcile(key); }) {
  handlers.pods.on_change([this](const api::PodPtr& before, const api::PodPtr& /*after*/) {
    if (before && victims_.contains(before->meta.key)) reconciler_.add(before->meta.key);
  });
}

void Evictor::add(PodEviction eviction) {
  const api::ObjectKey key = eviction.victim->meta.key;
  EvictionState& progress = victims_[key];
  if (progress.eviction.victim && progress.eviction.victim->meta.uid != eviction.victim->meta.uid) progress = {};
  progress.eviction = std::move(eviction);
  reconciler_.add(key);
}

ReconcileResult Evictor::reconcile(const api::ObjectKey& key) {
  const auto entry = victims_.find(key);
  if (entry == victims_.end()) return {};
  EvictionState& progress = entry->second;
  const api::PodPtr victim = handlers_.latest(*progress.eviction.victim);
  if (!victim || victim->meta.deleted) {
    finish(entry);
    return {};
  }
  if (!progress.eviction.is_surplus && has_stopped_waiting(progress.eviction.preemptor, handlers_)) {
    spare(entry);
    return {};
  }

  // A crash now would leave its gang admitted, and one pod short.
  if (awaits_workload_(*victim)) return {.again_after = std::chrono::milliseconds{250}};

  progress.delete_sent = progress.marked || (victim->preempted && !progress.eviction.is_surplus);
  return {.call = ApiCall{.request = progress.delete_sent ? requests::remove(*victim)
                                                          : mark_victim(*victim, progress.eviction.is_surplus, ctx_),
                          .basis = victim->meta.uid.string(),
                          .then = [this, victim](const client::Response& response) { take_reply(*victim, response); }}};
}

void Evictor::take_reply(const api::Pod& victim, const client::Response& response) {
  const auto entry = victims_.find(victim.meta.key);
  if (entry == victims_.end() || entry->second.eviction.victim->meta.uid != victim.meta.uid) return;
  EvictionState& progress = entry->second;
  if (response.outcome() == Outcome::Done) {
    progress.marked = true;
    if (progress.delete_sent) finish(entry);
  } else if (response.outcome() == Outcome::Refused) {
    const Name& ns = progress.eviction.preemptor.key.ns;
    // The API server's refusal names the victim too.
    const std::string why =
        victim.meta.key.ns == ns ? response.describe() : fmt::format("the API server answers HTTP {}", response.status);
    ctx_.events.record({.regarding = progress.eviction.preemptor,
                        .type = Event::Type::Warning,
                        .reason = "FailedPreemption",
                        .action = "Preempting",
                        .note = fmt::format("Cannot preempt {}: {}", api::mention("pod", victim.meta.key, ns), why)});
    handlers_.edit([&](cache::NodeState& state) { state.note_eviction_refused(entry->first); });
    spare(entry);
  }
}

// A victim that was leaving anyway is told nothing.
void Evictor::finish(Evictions::iterator entry) {
  const PodEviction& eviction = entry->second.eviction;
  if (entry->second.delete_sent) {
    metrics::note_preempted_pod(ctx_);
    ctx_.events.record({.regarding = api::ref_of(*eviction.victim),
                        .reason = "Preempted",
                        .action = "Preempting",
                        .note = fmt::format("Preempted by {} on node {}",
                                            describe(eviction.preemptor, *eviction.victim), eviction.node.str())});
  }
  victims_.erase(entry);
}

void Evictor::spare(Evictions::iterator entry) {
  handlers_.edit([&](cache::NodeState& state) { state.forget_eviction(entry->first); });
  victims_.erase(entry);
}

}  // namespace berth::controller::pods
