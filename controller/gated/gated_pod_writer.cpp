#include "controller/gated/gated_pod_writer.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kueue/encode.h"
#include "controller/framework/api_call.h"
#include "lifecycle/job/job_patch.h"

namespace berth::controller::gated {
namespace {

using api::GatedPod;
using client::Outcome;
using nlohmann::json;
using Verb = lifecycle::PodAction::Verb;

constexpr int gated_pod_workers = 32;

ApiCall condition_call(const GatedPod& pod, const Name& type, const Name& reason, const Name& message, Time now) {
  const json condition{{"type", type},
                       {"status", "True"},
                       {"reason", reason},
                       {"message", message},
                       {"lastTransitionTime", format_time(now)}};
  ApiCall call =
      merge_call(GatedPod::kind, pod.meta, {{"status", {{"conditions", json::array({condition})}}}}, "status");
  call.request.content_type = client::content_type::strategic_merge_patch;
  return call;
}

// The patch names the UID and not the version, which the kubelet changes all the time as a pod ends.
ApiCall release_call(const GatedPod& pod) {
  const json patch{
      {"metadata",
       {{"uid", pod.meta.uid}, {"$deleteFromPrimitiveList/finalizers", json::array({api::pod_finalizer})}}}};
  return {.request = {client::Method::Patch, GatedPod::kind.path(pod.meta.key), api::to_body(patch),
                      client::content_type::strategic_merge_patch},
          .basis = pod.meta.uid.string()};
}

void add_event(ApiCall& call, const GatedPodWriter::Write& order, std::string_view reason, std::string_view note) {
  Event event{
      .regarding = api::ref_of(*order.pod_action.pod), .reason = std::string(reason), .note = std::string(note)};
  call.events.push_back(event);
  if (!order.parent) return;
  event.regarding = *order.parent;
  call.events.push_back(std::move(event));
}

std::string_view purpose_of(Verb kind) {
  if (kind == Verb::Start) return "start the pod";
  if (kind == Verb::RecordSuccess) return "note the pod's success";
  return kind == Verb::Release ? "remove the pod's finalizer" : "stop the pod";
}

}  // namespace

GatedPodWriter::GatedPodWriter(ControllerContext& ctx, QueueEventHandlers& handlers,
                               std::function<void(const api::ObjectKey& workload)> changed)
    : ctx_(ctx),
      handlers_(handlers),
      changed_(std::move(changed)),
      refusals_(ctx, [this](const api::ObjectKey& pod) { changed_(attempts_.at(pod).workload); }),
      reconciler_(ctx, "Pod", gated_pod_workers, [this](const api::ObjectKey& key) { return reconcile(key); }) {}

void GatedPodWriter::order(Write order) {
  const api::ObjectKey key = order.pod_action.pod->meta.key;
  // A large group is reconciled for every pod that changes, and then repeats most of its orders.
  if (const auto known = orders_.find(key); known != orders_.end() && known->second.pod_action == order.pod_action)
    return;
  orders_.insert_or_assign(key, std::move(order));
  reconciler_.add(key);
}

void GatedPodWriter::forget(const api::ObjectKey& pod) {
  orders_.erase(pod);
  attempts_.erase(pod);
  refusals_.forget(pod);
}

bool GatedPodWriter::may_have_started(const api::GatedPod& pod) const {
  const auto found = attempts_.find(pod.meta.key);
  return found != attempts_.end() && found->second.may_have_started;
}

Name GatedPodWriter::refusal_of(const api::GatedPod& pod) const {
  return refusals_.is_lasting(pod.meta.key) ? Name(refusals_.find(pod.meta.key)->why) : Name();
}

ReconcileResult GatedPodWriter::reconcile(const api::ObjectKey& key) {
  const auto found = orders_.find(key);
  if (found == orders_.end()) return {};
  const Write& order = found->second;
  const lifecycle::PodAction& pod_action = order.pod_action;
  std::optional<ApiCall> call;
  switch (pod_action.kind) {
    case Verb::Start: call = start_call(order); break;
    case Verb::MarkTerminationTarget:
      call = condition_call(*pod_action.pod, GatedPod::termination_target, pod_action.subject, pod_action.message,
                            ctx_.loop.wall_time());
      add_event(*call, order, "Stopped", pod_action.message.str());
      break;
    case Verb::Delete:
      call = delete_call(api::ref_of(*pod_action.pod));
      if (!pod_action.subject.empty()) add_event(*call, order, pod_action.subject.str(), pod_action.message.str());
      break;
    case Verb::RecordSuccess:
      call = condition_call(*pod_action.pod, GatedPod::ended_by_itself, pod_action.subject, pod_action.message,
                            ctx_.loop.wall_time());
      break;
    case Verb::Release: call = release_call(*pod_action.pod); break;
  }
  if (!call) {
    orders_.erase(found);
    return {};
  }
  if (ctx_.may_act() && (pod_action.kind == Verb::Start || pod_action.kind == Verb::MarkTerminationTarget)) {
    const bool starts = pod_action.kind == Verb::Start || may_have_started(*pod_action.pod);
    attempts_[key] = {pod_action.pod->meta.resource_version, order.workload, starts};
  }
  call->then = std::bind_front(&GatedPodWriter::take_response, this, order, call->request);
  return {.call = std::move(call)};
}

// The Workload may have moved on since the order was given. Its group is then about to be reconciled again.
std::optional<ApiCall> GatedPodWriter::start_call(const Write& order) {
  const api::GatedPod& pod = *order.pod_action.pod;
  const auto workload = handlers_.workloads.get(order.workload);
  if (!workload || !lifecycle::lets_pods_run(*workload)) return std::nullopt;
  const cache::Context::View queues(handlers_.context());
  const auto form = lifecycle::started_form(pod, order.pod_action.subject, *workload, queues->catalog());
  if (!form) {
    ctx_.events.record({api::ref_of(pod), Event::Type::Warning, "FailedToStart", {}, form.error()});
    return std::nullopt;
  }
  ApiCall call = merge_call(GatedPod::kind, pod.meta, lifecycle::pod_set_info_patch(pod.info, *form));
  add_event(call, order, "Started",
            fmt::format("Admitted by clusterQueue {}", workload->status.reservation()->cluster_queue.str()));
  return call;
}

void GatedPodWriter::take_response(const Write& order, const client::Request& request,
                                   const client::Response& response) {
  const api::GatedPod& pod = *order.pod_action.pod;
  if (response.outcome() == Outcome::Refused) {
    ctx_.events.record({api::ref_of(pod),
                        Event::Type::Warning,
                        "Refused",
                        {},
                        fmt::format("Could not {}: {}", purpose_of(order.pod_action.kind), response.describe())});
  }
  const auto attempt = attempts_.find(pod.meta.key);
  if (attempt == attempts_.end() || attempt->second.version != pod.meta.resource_version) return;
  if (order.pod_action.kind != Verb::Start && order.pod_action.kind != Verb::MarkTerminationTarget) return;
  refusals_.note(pod.meta.key, response, [request] { return request; });
  if (order.pod_action.kind != Verb::Start || refusals_.find(pod.meta.key) == nullptr) return;
  attempt->second.may_have_started = false;
  changed_(order.workload);
}

}  // namespace berth::controller::gated
