#include "controller/pods/pod_event_handler.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "client/backoff.h"
#include "scheduler/snapshot.h"

namespace berth::controller::pods {
namespace {

using namespace std::chrono_literals;
using cache::NodeState;

constexpr client::Backoff failure_backoff{.initial = 1s, .max = 10s};
// A pod is often seen a moment before its owner.
constexpr Duration patience_with_owner = 3s;

Event warning(const api::Pod& pod, std::string reason, std::string note) {
  return {.regarding = api::ref_of(pod),
          .type = Event::Type::Warning,
          .reason = std::move(reason),
          .action = "Reading",
          .note = std::move(note)};
}

bool has_a_node(const api::PodPtr& pod) { return pod && !(pod->node_name.empty() && pod->ungated_to.empty()); }

bool blocks_its_node(const api::PodPtr& pod) { return pod && !pod->node_name.empty() && !pod->problem.empty(); }

}  // namespace

PodEventHandler::PodEventHandler(ControllerContext& ctx, NodeEventHandlers& handlers,
                                 PodConditionWriter& condition_writer, Hooks hooks)
    : ctx_(ctx), handlers_(handlers), condition_writer_(condition_writer), hooks_(std::move(hooks)) {
  handlers.pods.on_change([this](const api::PodPtr& before, const api::PodPtr& after) { on_pod(before, after); });
}

void PodEventHandler::start() {
  started_ = true;
  handlers_.pods.for_each([this](const api::PodPtr& pod) { offer(pod); });
}

bool PodEventHandler::is_ours(const api::PodPtr& pod) const {
  if (!pod || !pod->node_name.empty() || pod->meta.deleted) return false;
  return pod->scheduler_name == ctx_.config.scheduler.name || pod->awaits_ungating;
}

void PodEventHandler::on_pod(const api::PodPtr& before, const api::PodPtr& after) {
  hooks_.seen(before, after);
  index_owner(before, after);
  warn_of_bad_input(before, after);
  if (is_ours(after)) {
    // The cache reads a nomination only from a pod that is new to it, since a leader makes its own.
    if (!ctx_.may_act() && is_ours(before) && before->nominated_node != after->nominated_node) {
      handlers_.edit([&](NodeState& state) { state.withhold(after->meta.key); });
    }
    offer(after);
    return;
  }
  const api::ObjectKey& key = (after ? after : before)->meta.key;
  held_back_.erase(key);
  failures_.erase(key);
  if (has_a_node(after)) {
    handlers_.edit([&](NodeState& state) { state.set_pod(scheduler::as_bound(after)); });
  } else if (is_ours(before) || has_a_node(before)) {
    handlers_.edit([&](NodeState& state) { state.remove_pod(key); });
  }
}

void PodEventHandler::index_owner(const api::PodPtr& before, const api::PodPtr& after) {
  const auto is_indexed = [&](const api::PodPtr& pod) {
    return is_ours(pod) && pod->workload.empty() && pod->meta.controller;
  };
  if (is_indexed(before)) {
    const auto siblings = by_owner_.find(before->meta.controller->uid);
    siblings->second.erase(before->meta.key);
    if (siblings->second.empty()) by_owner_.erase(siblings);
  }
  if (is_indexed(after)) by_owner_[after->meta.controller->uid].insert(after->meta.key);
}

void PodEventHandler::warn_of_bad_input(const api::PodPtr& before, const api::PodPtr& after) {
  if (blocks_its_node(after) && !blocks_its_node(before)) {
    const std::string note = fmt::format("Berth cannot read this pod, and puts no more on node {}: {}",
                                         after->node_name.str(), after->problem.str());
    spdlog::warn("pod {}: {}", after->meta.key.string(), note);
    ctx_.events.record(warning(*after, "Undecodable", note));
  }
  if (!is_ours(after)) return;
  const Name& problem = after->rules().prefix_problem;
  if (!problem.empty() && (!before || before->rules().prefix_problem.empty())) {
    ctx_.events.record(warning(*after, "InvalidPrefix", problem.string()));
  }
}

// Empty if the pod may be bound.
std::string PodEventHandler::why_withheld(const api::Pod& pod) const {
  if (pod.workload.empty() && hooks_.withheld(pod))
    return "Its owner is queued and has not been admitted, or Berth has not seen it yet.";
  return hooks_.uncounted(pod);
}

void PodEventHandler::offer(const api::PodPtr& pod) {
  if (!started_ || !is_ours(pod) || (pod->gated && !pod->awaits_ungating)) return;
  const api::ObjectKey& key = pod->meta.key;
  if (const auto failed = failures_.find(key); failed != failures_.end() && failed->second.backoff) return;

  if (std::string why = why_withheld(*pod); !why.empty()) {
    handlers_.edit([&](NodeState& state) { state.withhold(key); });
    held_back_.insert(key);
    condition_writer_.report(
        {.pod = pod, .reason = scheduler::waiting_reason::admission, .why = cache::reason_for(cache::quoted(why))},
        patience_with_owner);
    return;
  }
  if (held_back_.erase(key) > 0) condition_writer_.withdraw(key);
  handlers_.edit([&](NodeState& state) { state.set_pod(pod); });
}

void PodEventHandler::reconsider(const Name& owner_uid) {
  const auto found = by_owner_.find(owner_uid);
  if (found == by_owner_.end()) return;
  for (const api::ObjectKey& key : found->second) offer(handlers_.pods.get(key));
}

void PodEventHandler::retry(const api::Pod& pod) {
  handlers_.edit([&](NodeState& state) { state.forget(pod); });
  offer(handlers_.latest(pod));
}

void PodEventHandler::retry_later(const api::Pod& pod) {
  handlers_.edit([&](NodeState& state) { state.forget(pod); });
  Failures& failures = failures_[pod.meta.key];
  failures.backoff = ctx_.loop.after(failure_backoff.after(++failures.count), [this, key = pod.meta.key] {
    const auto finished = std::move(failures_.at(key).backoff);
    offer(handlers_.pods.get(key));
  });
}

}  // namespace berth::controller::pods
