#include "controller/pods/steered_pods.h"

#include <fmt/core.h>

#include <algorithm>

#include "controller/pods/requests.h"
#include "scheduler/pods/pod_scheduler.h"

namespace berth::controller::pods {
namespace {

constexpr int steering_workers = 4;
// Such a pod is usually bound within this time, so its node is not worth watching.
constexpr Duration steering_poll = std::chrono::seconds{2};

bool awaits_its_scheduler(const api::PodPtr& pod) {
  return pod && !pod->ungated_to.empty() && pod->node_name.empty() && !pod->meta.deleted;
}

// A pod that is nominated is having room made for it by its own scheduler.
bool can_be_bound(const cache::SchedulerCache& cache, const api::PodPtr& pod) {
  const cache::SchedulerCache::View state(cache);
  if (!pod->nominated_node.empty() || !state->gangs().is_open({pod->meta.key.ns, pod->workload})) return true;
  return scheduler::still_stands(*state, {.pod = pod, .node = pod->ungated_to});
}

}  // namespace

SteeredPods::SteeredPods(ControllerContext& ctx, NodeEventHandlers& handlers)
    : ctx_(ctx),
      handlers_(handlers),
      reconciler_(ctx, "steered pod", steering_workers, [this](const auto& key) { return reconcile(key); }) {
  handlers.pods.on_change([this](const api::PodPtr& before, const api::PodPtr& after) {
    if (awaits_its_scheduler(after)) {
      reconciler_.add(after->meta.key);
    } else if (awaits_its_scheduler(before)) {
      stuck_.erase(before->meta.key);
    }
  });
}

ReconcileResult SteeredPods::reconcile(const api::ObjectKey& key) {
  const api::PodPtr pod = handlers_.pods.get(key);
  if (!awaits_its_scheduler(pod)) return {};
  if (can_be_bound(handlers_.cache(), pod)) {
    stuck_.erase(key);
    return {.again_after = steering_poll};
  }
  const StuckPod& stuck = stuck_.try_emplace(key, ctx_.loop.now()).first->second;
  const auto left = std::chrono::ceil<Duration>(stuck.since + ctx_.config.scheduler.replan_timeout - ctx_.loop.now());
  if (left > Duration{}) return {.again_after = std::min(left, steering_poll)};

  const std::string why =
      fmt::format("Node {}, to which this pod was steered, can no longer take it", pod->ungated_to.str());
  // The mark lets a Job's `podFailurePolicy` tell this from a failure of the pod's own.
  if (!stuck.is_marked) {
    return {.call = ApiCall{.request = requests::mark_disrupted(*pod, "SteeredNodeFailed", why, ctx_.loop.wall_time()),
                            .basis = pod->meta.uid.string(),
                            .then = [this, key](const client::Response& /*reply*/) {
                              if (const auto found = stuck_.find(key); found != stuck_.end())
                                found->second.is_marked = true;
                            }}};
  }
  ApiCall call = delete_version_call(api::Pod::kind, pod->meta);
  call.events.push_back({api::ref_of(*pod), Event::Type::Warning, "SteeredNodeFailed", {}, why + ", so it is deleted"});
  return {.call = std::move(call)};
}

}  // namespace berth::controller::pods
