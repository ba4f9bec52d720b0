#include "controller/gated/chores.h"

#include <fmt/core.h>

#include "controller/gated/group_calls.h"
#include "controller/writes/calls.h"

namespace berth::controller::gated {
namespace {

using client::Outcome;
using Kind = lifecycle::Chore::Kind;

constexpr int gated_pod_workers = 32;

void add_event(Call& call, const Chores::Order& order, std::string_view reason, std::string_view note) {
  Event event{.regarding = api::ref_of(*order.chore.pod), .reason = std::string(reason), .note = std::string(note)};
  call.events.push_back(event);
  if (!order.parent) return;
  event.regarding = *order.parent;
  call.events.push_back(std::move(event));
}

std::string_view purpose_of(Kind kind) {
  if (kind == Kind::Start) return "start the pod";
  if (kind == Kind::Vouch) return "note the pod's success";
  return kind == Kind::Release ? "remove the pod's finalizer" : "stop the pod";
}

}  // namespace

Chores::Chores(Runtime& runtime, QueueFeed& feed, std::function<void(const api::ObjectKey& workload)> changed)
    : runtime_(runtime),
      feed_(feed),
      changed_(std::move(changed)),
      refusals_(runtime, [this](const api::ObjectKey& pod) { changed_(attempts_.at(pod).workload); }),
      reconciler_(runtime, "Pod", gated_pod_workers, [this](const api::ObjectKey& key) { return reconcile(key); }) {}

void Chores::order(Order order) {
  const api::ObjectKey key = order.chore.pod->meta.key;
  // A large group is looked at again with every pod that changes, and then repeats most of its orders.
  if (const auto known = orders_.find(key); known != orders_.end() && known->second.chore == order.chore) return;
  orders_.insert_or_assign(key, std::move(order));
  reconciler_.add(key);
}

void Chores::forget(const api::ObjectKey& pod) {
  orders_.erase(pod);
  attempts_.erase(pod);
  refusals_.forget(pod);
}

bool Chores::may_have_started(const api::GatedPod& pod) const {
  const auto found = attempts_.find(pod.meta.key);
  return found != attempts_.end() && found->second.may_have_started;
}

Name Chores::refusal_of(const api::GatedPod& pod) const {
  return refusals_.is_lasting(pod.meta.key) ? Name(refusals_.find(pod.meta.key)->why) : Name();
}

Step Chores::reconcile(const api::ObjectKey& key) {
  const auto found = orders_.find(key);
  if (found == orders_.end()) return {};
  const Order& order = found->second;
  const lifecycle::Chore& chore = order.chore;
  std::optional<Call> call;
  switch (chore.kind) {
    case Kind::Start: call = start_call(order); break;
    case Kind::Condemn:
      call = condition_call(*chore.pod, api::GatedPod::termination_target, chore.subject, chore.message,
                            runtime_.loop.wall_time());
      add_event(*call, order, "Stopped", chore.message.str());
      break;
    case Kind::Delete:
      call = delete_call(api::ref_of(*chore.pod));
      if (!chore.subject.empty()) add_event(*call, order, chore.subject.str(), chore.message.str());
      break;
    case Kind::Vouch:
      call = condition_call(*chore.pod, api::GatedPod::ended_by_itself, chore.subject, chore.message,
                            runtime_.loop.wall_time());
      break;
    case Kind::Release: call = release_call(*chore.pod); break;
  }
  if (!call) {
    orders_.erase(found);
    return {};
  }
  if (runtime_.may_act() && (chore.kind == Kind::Start || chore.kind == Kind::Condemn)) {
    const bool starts = chore.kind == Kind::Start || may_have_started(*chore.pod);
    attempts_[key] = {chore.pod->meta.resource_version, order.workload, starts};
  }
  call->then = std::bind_front(&Chores::take_response, this, order, call->request);
  return {.call = std::move(call)};
}

// The Workload may have moved on since the order was given. Another look at its group is then under way.
std::optional<Call> Chores::start_call(const Order& order) {
  const api::GatedPod& pod = *order.chore.pod;
  const auto workload = feed_.workloads.get(order.workload);
  if (!workload || !lifecycle::lets_pods_run(*workload)) return std::nullopt;
  const cache::Context::View queues(feed_.context());
  const auto form = lifecycle::started_form(pod, order.chore.subject, *workload, queues->catalog());
  if (!form) {
    runtime_.events.record({api::ref_of(pod), Event::Type::Warning, "FailedToStart", {}, form.error()});
    return std::nullopt;
  }
  Call call = ungate_call(pod, *form);
  add_event(call, order, "Started",
            fmt::format("Admitted by clusterQueue {}", workload->status.reservation()->cluster_queue.str()));
  return call;
}

void Chores::take_response(const Order& order, const client::Request& request, const client::Response& response) {
  const api::GatedPod& pod = *order.chore.pod;
  if (response.outcome() == Outcome::Refused) {
    runtime_.events.record({api::ref_of(pod),
                            Event::Type::Warning,
                            "Refused",
                            {},
                            fmt::format("Could not {}: {}", purpose_of(order.chore.kind), response.describe())});
  }
  const auto attempt = attempts_.find(pod.meta.key);
  if (attempt == attempts_.end() || attempt->second.version != pod.meta.resource_version) return;
  if (order.chore.kind != Kind::Start && order.chore.kind != Kind::Condemn) return;
  refusals_.note(pod.meta.key, response, [request] { return request; });
  if (order.chore.kind != Kind::Start || refusals_.find(pod.meta.key) == nullptr) return;
  attempt->second.may_have_started = false;
  changed_(order.workload);
}

}  // namespace berth::controller::gated
