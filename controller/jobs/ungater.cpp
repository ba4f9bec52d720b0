#include "controller/jobs/ungater.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/kueue/encode.h"
#include "lifecycle/job/counting.h"
#include "lifecycle/job/job_patch.h"

namespace berth::controller {
namespace {

constexpr int ungating_workers = 32;

bool takes_a_place(const api::PodPtr& pod) { return pod && pod->is_elastic && !pod->meta.deleted; }

api::ObjectKey gang_named_by(const api::Pod& pod) { return {pod.meta.key.ns, pod.workload}; }

std::int32_t open_places(const api::Workload* slice, const Name& name) {
  if (slice == nullptr || !slice->status.is_admitted() || slice->status.is_evicted()) return 0;
  const auto pod_set = std::ranges::find(slice->pod_sets, name, &api::PodSet::name);
  const bool is_assigned = pod_set != slice->pod_sets.end() && slice->status.reservation()->find(name) != nullptr;
  return is_assigned ? lifecycle::places_in(*slice, *pod_set) : 0;
}

}  // namespace

Ungater::Ungater(ControllerContext& ctx, QueueEventHandlers& handlers, const ReservingWorkloads& workloads,
                 informers::Informer<api::Pod> pods)
    : ctx_(ctx),
      handlers_(handlers),
      workloads_(workloads),
      pods_(pods),
      reconciler_(ctx, "gate of pod", ungating_workers, [this](const api::ObjectKey& key) { return reconcile(key); }) {
  pods_.on_change([this](const auto& before, const auto& after) { follow_pod(before, after); });
  handlers.workloads.on_change([this](const auto& /*before*/, const auto& after) {
    if (after && after->slice) let_through_soon(after->gang());
  });
}

void Ungater::follow_pod(const api::PodPtr& before, const api::PodPtr& after) {
  const bool stays = takes_a_place(before) && takes_a_place(after) && before->workload == after->workload &&
                     before->pod_set == after->pod_set;
  if (stays && before->awaits_a_place == after->awaits_a_place) return;
  if (takes_a_place(before)) {
    const auto gang = gangs_.find(gang_named_by(*before));
    if (gang != gangs_.end()) {
      Pods& pods = gang->second[before->pod_set];
      pods.waiting.erase(before->meta.key.name);
      pods.let_through.erase(before->meta.key.name);
      if (pods.waiting.empty() && pods.let_through.empty()) gang->second.erase(before->pod_set);
      gang->second.empty() ? void(gangs_.erase(gang)) : let_through_soon(gang->first);
    }
  }
  if (!takes_a_place(after)) return;
  Pods& pods = gangs_[gang_named_by(*after)][after->pod_set];
  after->awaits_a_place ? void(pods.waiting.insert(after->meta.key.name))
                        : void(pods.let_through.insert(after->meta.key.name));
  let_through_soon(gang_named_by(*after));
}

// Only after the rest of a list, which may have more pods that are through already.
void Ungater::let_through_soon(const api::ObjectKey& gang) {
  if (!gangs_.contains(gang) || !due_.insert(gang).second) return;
  ctx_.loop.post([this, gang] {
    due_.erase(gang);
    let_through(gang);
  });
}

void Ungater::let_through(const api::ObjectKey& gang) {
  const auto found = gangs_.find(gang);
  if (found == gangs_.end()) return;
  const cache::Ptr<api::Workload> slice = workloads_.find(gang);
  for (auto& [name, pods] : found->second) {
    const std::int32_t places = open_places(handlers_.as_decided(slice.get()), name);
    while (!pods.waiting.empty() && std::ssize(pods.let_through) < places) {
      const Name pod = pods.waiting.extract(pods.waiting.begin()).value();
      pods.let_through.insert(pod);
      reconciler_.add({gang.ns, pod});
    }
  }
}

ReconcileResult Ungater::reconcile(const api::ObjectKey& key) {
  const api::PodPtr pod = pods_.get(key);
  if (!takes_a_place(pod) || !pod->awaits_a_place || !gangs_.contains(gang_named_by(*pod))) return {};
  Pods& pods = gangs_.at(gang_named_by(*pod))[pod->pod_set];
  if (!pods.let_through.contains(key.name)) return {};
  const cache::Ptr<api::Workload> slice = workloads_.find(gang_named_by(*pod));
  if (std::ssize(pods.let_through) > open_places(handlers_.as_decided(slice.get()), pod->pod_set)) {
    pods.let_through.erase(key.name);
    pods.waiting.insert(key.name);
    return {};
  }

  const cache::Context::View queues(handlers_.context());
  const auto patch = lifecycle::ungating_patch(*pod, *slice, queues->catalog());
  if (!patch) {
    ctx_.events.record({api::ref_of(*pod), Event::Type::Warning, "FailedToStart", {}, patch.error()});
    // The pod stays gated, and its place goes to the next.
    pods.let_through.erase(key.name);
    let_through_soon(gang_named_by(*pod));
    return {};
  }
  ApiCall call{.request = {.method = client::Method::Patch,
                           .path = api::Pod::kind.path(key),
                           .body = api::to_body(*patch),
                           .content_type = client::content_type::strategic_merge_patch,
                           .urgency = client::Urgency::Binding},
               .basis = pod->meta.uid.string()};
  return {.call = with_events(std::move(call), ctx_.events, {api::ref_of(*pod)}, "lift the pod's gate")};
}

}  // namespace berth::controller
