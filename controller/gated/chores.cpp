#include "controller/gated/chores.h"

#include <fmt/core.h>

#include "controller/gated/group_calls.h"
#include "controller/writes/calls.h"

namespace berth::controller::gated {
namespace {

using client::Outcome;
using Kind = scheduler::Chore::Kind;

constexpr int workers = 32;

void add_event(Call& call, const Chores::Order& order, std::string_view reason, std::string_view note) {
  Event event{.regarding = api::ref_of(*order.chore.pod), .reason = std::string(reason), .note = std::string(note)};
  call.events.push_back(event);
  if (!order.parent) return;
  event.regarding = *order.parent;
  call.events.push_back(std::move(event));
}

std::string_view purpose_of(Kind kind) {
  if (kind == Kind::Start) return "start the pod";
  return kind == Kind::Release ? "remove the pod's finalizer" : "stop the pod";
}

}  // namespace

Chores::Chores(Runtime& runtime, QueueFeed& feed, std::function<void(const api::ObjectKey& workload)> start_failed)
    : runtime_(runtime),
      feed_(feed),
      start_failed_(std::move(start_failed)),
      reconciler_(runtime, "Pod", workers, [this](const api::ObjectKey& key) { return reconcile(key); }) {}

void Chores::order(Order order) {
  const api::ObjectKey key = order.chore.pod->meta.key;
  // A large group is looked at again with every pod that changes, and then repeats most of its orders.
  if (const auto known = orders_.find(key); known != orders_.end() && known->second.chore == order.chore) return;
  orders_.insert_or_assign(key, std::move(order));
  reconciler_.add(key);
}

void Chores::forget(const api::ObjectKey& pod) {
  orders_.erase(pod);
  starts_.erase(pod);
}

Step Chores::reconcile(const api::ObjectKey& key) {
  const auto found = orders_.find(key);
  if (found == orders_.end()) return {};
  const Order& order = found->second;
  const scheduler::Chore& chore = order.chore;
  std::optional<Call> call;
  switch (chore.kind) {
    case Kind::Start: call = start_call(order); break;
    case Kind::Condemn:
      call = condemn_call(*chore.pod, chore.subject, chore.message, runtime_.loop.wall_time());
      add_event(*call, order, "Stopped", chore.message.str());
      break;
    case Kind::Delete:
      call = delete_call(api::ref_of(*chore.pod));
      if (!chore.subject.empty()) add_event(*call, order, chore.subject.str(), chore.message.str());
      break;
    case Kind::Release: call = release_call(*chore.pod); break;
  }
  if (!call) {
    orders_.erase(found);
    return {};
  }
  call->then = std::bind_front(&Chores::take_response, this, order);
  return {.call = std::move(call)};
}

// The Workload may have moved on since the order was given. Another look at its group is then under way.
std::optional<Call> Chores::start_call(const Order& order) {
  const api::GatedPod& pod = *order.chore.pod;
  const auto workload = feed_.workloads.get(order.workload);
  if (!workload || !scheduler::lets_pods_run(*workload)) return std::nullopt;
  const cache::Context::View queues(feed_.context());
  const auto form = scheduler::started_form(pod, order.chore.subject, *workload, queues->catalog());
  if (!form) {
    runtime_.events.record({api::ref_of(pod), Event::Type::Warning, "FailedToStart", {}, form.error()});
    return std::nullopt;
  }
  if (runtime_.may_act()) starts_[pod.meta.key].version = pod.meta.resource_version;
  Call call = ungate_call(pod, *form);
  add_event(call, order, "Started",
            fmt::format("Admitted by clusterQueue {}", workload->status.reservation()->cluster_queue.str()));
  return call;
}

void Chores::take_response(const Order& order, const client::Response& response) {
  const api::GatedPod& pod = *order.chore.pod;
  if (response.outcome() == Outcome::Refused) {
    runtime_.events.record({api::ref_of(pod),
                            Event::Type::Warning,
                            "Refused",
                            {},
                            fmt::format("Could not {}: {}", purpose_of(order.chore.kind), response.describe())});
  }
  const auto start = starts_.find(pod.meta.key);
  if (order.chore.kind != Kind::Start || start == starts_.end()) return;
  if (start->second.version != pod.meta.resource_version) return;
  start->second.unsure |= response.outcome() == Outcome::Unknown;
  if (response.outcome() != Outcome::Refused || start->second.unsure) return;
  starts_.erase(start);
  start_failed_(order.workload);
}

}  // namespace berth::controller::gated
