#include "controller/pods/binder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "controller/framework/metric_notes.h"
#include "controller/pods/device_binder.h"
#include "controller/pods/requests.h"
#include "controller/pods/volume_binder.h"
#include "scheduler/pods/pod_scheduler.h"

namespace berth::controller::pods {
namespace {

using namespace std::chrono_literals;
using client::Outcome;
using scheduler::Binding;

// More than the client has connections, so that during a burst no lesser write slips in between two binds.
constexpr int binding_workers = 64;
// For what no claim's watch shows, such as a node that goes.
constexpr Duration claim_poll = 1s;

bool still_stands(const cache::SchedulerCache& cache, const Binding& binding) {
  const cache::SchedulerCache::View state(cache);
  return scheduler::still_stands(*state, binding);
}

}  // namespace

Binder::Binder(ControllerContext& ctx, NodeEventHandlers& handlers, PodEventHandler& pod_handler,
               PodConditionWriter& condition_writer, FailureWatch& failures, const Deallocator& deallocator)
    : ctx_(ctx),
      handlers_(handlers),
      pod_handler_(pod_handler),
      condition_writer_(condition_writer),
      failures_(failures),
      deallocator_(deallocator),
      reconciler_(ctx, "binding of pod", binding_workers, [this](const auto& key) { return reconcile(key); }) {
  handlers.pods.on_change([this](const auto& before, const auto& after) { on_pod(before, after); });
  const auto on_own_change = [this](const auto& before, const auto& after) {
    on_claim((after ? after : before)->meta.key);
  };
  handlers.claims.on_change(on_own_change);
  handlers.resource_claims.on_change(on_own_change);
  handlers.volumes.on_change(
      [this](const auto& before, const auto& after) { on_claim((after ? after : before)->claim); });
}

void Binder::add(Binding binding) {
  // The watch may have overtaken the decision, and has then put the cache right too.
  if (!handlers_.latest_unbound(*binding.pod)) return;
  const api::ObjectKey key = binding.pod->meta.key;
  condition_writer_.withdraw(key);
  BindAttempt attempt{.binding = std::move(binding), .began = ctx_.loop.now()};
  for (const auto& choice : attempt.binding.choices) {
    attempt.steps.push_back(std::visit([&](const auto& each) { return step_for(each, attempt.binding); }, choice));
    watch(attempt, attempt.steps.back()->claim());
  }
  attempts_.insert_or_assign(key, std::move(attempt));
  reconciler_.add(key);
}

std::shared_ptr<PreBindStep> Binder::step_for(const cache::VolumeChoice& choice, const Binding& binding) const {
  return std::make_shared<VolumeBinder>(handlers_, choice, binding.node);
}

std::shared_ptr<PreBindStep> Binder::step_for(const cache::DeviceChoice& choice, const Binding& binding) const {
  return std::make_shared<DeviceBinder>(ctx_, handlers_, deallocator_, choice, binding.pod, binding.node);
}

ReconcileResult Binder::reconcile(const api::ObjectKey& key) {
  const auto entry = attempts_.find(key);
  if (entry == attempts_.end()) return {};
  BindAttempt& attempt = entry->second;
  const Binding& binding = attempt.binding;
  if (attempt.failure || attempt.is_given_up || !still_stands(handlers_.cache(), binding)) return give_up(entry);
  if (auto step = ungate_to_node(binding)) return *std::move(step);
  if (auto step = pre_bind(attempt)) return *std::move(step);
  if (attempt.failure) return give_up(entry);
  return {.call =
              ApiCall{.request = requests::bind(*binding.pod, binding.node),
                      .basis = fmt::format("{} {}", binding.pod->meta.uid.str(), binding.node.str()),
                      .then = [this, pod = binding.pod](const client::Response& reply) { take_reply(*pod, reply); }}};
}

// The watch ends the attempt for a pod of another scheduler, which sees to its claims too.
std::optional<ReconcileResult> Binder::ungate_to_node(const Binding& binding) {
  const api::PodPtr pod = handlers_.latest(*binding.pod);
  if (!pod || !pod->awaits_ungating) return std::nullopt;
  const auto node =
      pod->scheduler_name == ctx_.config.scheduler.name ? nullptr : handlers_.nodes.get({.name = binding.node});
  return ReconcileResult{.call = ApiCall{.request = requests::ungate_to_node(*pod, node.get()),
                                         .basis = pod->meta.resource_version,
                                         .then = [this, pod](const client::Response& reply) {
                                           if (reply.outcome() != Outcome::Done) take_reply(*pod, reply);
                                         }}};
}

// The steps wait side by side, since each may take minutes.
std::optional<ReconcileResult> Binder::pre_bind(BindAttempt& attempt) {
  const bool overdue = ctx_.loop.now() - attempt.began > PreBindStep::timeout;
  bool waiting = false;
  for (const std::shared_ptr<PreBindStep>& step : attempt.steps) {
    PreBindStep::Progress progress = step->next();
    if (std::holds_alternative<PreBindStep::Done>(progress)) continue;
    const auto* wait = std::get_if<PreBindStep::Waiting>(&progress);
    if (wait != nullptr && !wait->also_on.name.empty()) watch(attempt, wait->also_on);
    if (overdue) {
      progress = PreBindStep::Failed{fmt::format("waited {} for {}", format_duration(PreBindStep::timeout),
                                                 wait != nullptr ? wait->what_for : "the API server")};
    }
    if (auto* call = std::get_if<ApiCall>(&progress)) return ReconcileResult{.call = std::move(*call)};
    if (const auto* failed = std::get_if<PreBindStep::Failed>(&progress)) {
      attempt.failure = fmt::format("{} \"{}\" {}", step->kind(), step->claim().name.str(), failed->why);
      attempt.blames_node = failed->blames_node;
      return std::nullopt;
    }
    waiting = true;
  }
  return waiting ? std::optional(ReconcileResult{.again_after = claim_poll}) : std::nullopt;
}

std::optional<ReconcileResult> Binder::undo(BindAttempt& attempt) {
  attempt.is_given_up = true;
  if (attempt.may_be_bound) return std::nullopt;
  for (const std::shared_ptr<PreBindStep>& step : attempt.steps) {
    PreBindStep::Progress progress = step->undo();
    if (auto* call = std::get_if<ApiCall>(&progress)) return ReconcileResult{.call = std::move(*call)};
    if (std::holds_alternative<PreBindStep::Waiting>(progress)) return ReconcileResult{.again_after = claim_poll};
  }
  return std::nullopt;
}

void Binder::watch(BindAttempt& attempt, const api::ObjectKey& claim) {
  if (std::ranges::count(attempt.claims, claim) > 0) return;
  attempt.claims.push_back(claim);
  pods_by_claim_.emplace(claim, attempt.binding.pod->meta.key);
}

ReconcileResult Binder::give_up(BindAttempts::iterator entry) {
  BindAttempt& attempt = entry->second;
  const Instant now = ctx_.loop.now();
  if (now < attempt.in_doubt_until) return {.again_after = std::chrono::ceil<Duration>(attempt.in_doubt_until - now)};
  if (auto step = undo(attempt)) return *std::move(step);
  if (attempt.failure) {
    metrics::note_failed_binding(ctx_);
    tell_failure(attempt, attempt.failure->str());
    pod_handler_.retry_later(*attempt.binding.pod);
    if (attempt.blames_node) failures_.note_failed_binding(attempt.binding, attempt.failure->string());
  } else {
    pod_handler_.retry(*attempt.binding.pod);
  }
  erase(entry);
  return {};
}

void Binder::take_reply(const api::Pod& pod, const client::Response& response) {
  const auto entry = find(pod);
  if (entry == attempts_.end()) return;
  BindAttempt& attempt = entry->second;
  const Instant now = ctx_.loop.now();
  attempt.may_be_bound |= response.outcome() != Outcome::Refused;
  switch (response.outcome()) {
    case Outcome::Done: succeed(entry); break;
    // The pod is bound or gone, and the watch will say which.
    case Outcome::Conflict:
    case Outcome::NotFound: break;
    case Outcome::Refused:
      attempt.failure = response.describe();
      attempt.blames_node = response.is_final_refusal() && response.status != client::status::internal_error;
      break;
    case Outcome::Unknown:
      // One lost reply is not worth telling: the next try usually settles it.
      if (now < attempt.in_doubt_until) tell_failure(attempt, response.describe());
      attempt.in_doubt_until = now + client::longest_write;
      break;
  }
}

void Binder::tell_failure(const BindAttempt& attempt, std::string_view why) {
  condition_writer_.report(
      {.pod = attempt.binding.pod,
       .reason = scheduler::waiting_reason::error,
       .why = cache::reason_for(
           {.kind = cache::Cause::Kind::BindingFailed, .subject = attempt.binding.node, .detail = why})});
}

void Binder::on_pod(const api::PodPtr& before, const api::PodPtr& after) {
  if (!before || !before->node_name.empty()) return;
  const auto entry = find(*before);
  if (entry == attempts_.end()) return;
  if (after && after->node_name == entry->second.binding.node) {
    succeed(entry);
  } else if (!handlers_.latest_unbound(*before)) {
    erase(entry);
  } else if (before->awaits_ungating) {
    reconciler_.add(entry->first);
  }
}

// A binding that is under way goes ahead of those that have not begun.
void Binder::on_claim(const api::ObjectKey& claim) {
  const auto [first, last] = pods_by_claim_.equal_range(claim);
  std::for_each(first, last, [this](const auto& user) { reconciler_.add_urgent(user.second); });
}

Binder::BindAttempts::iterator Binder::find(const api::Pod& pod) {
  const auto entry = attempts_.find(pod.meta.key);
  return entry != attempts_.end() && entry->second.binding.pod->meta.uid == pod.meta.uid ? entry : attempts_.end();
}

// On the reply or on the watch, whichever tells first.
void Binder::succeed(BindAttempts::iterator entry) {
  const Binding& binding = entry->second.binding;
  metrics::note_binding(ctx_, entry->second.began);
  ctx_.events.record(
      {.regarding = api::ref_of(*binding.pod),
       .reason = "Scheduled",
       .action = "Binding",
       .note = fmt::format("Successfully assigned {} to {}", entry->first.string(), binding.node.str())});
  // The reconciler forgets the pod at its next turn, which would otherwise come after every waiting bind.
  reconciler_.add_urgent(entry->first);
  erase(entry);
}

void Binder::erase(BindAttempts::iterator entry) {
  for (const api::ObjectKey& claim : entry->second.claims) {
    const auto [first, last] = pods_by_claim_.equal_range(claim);
    pods_by_claim_.erase(std::find_if(first, last, [&](const auto& user) { return user.second == entry->first; }));
  }
  attempts_.erase(entry);
}

}  // namespace berth::controller::pods
