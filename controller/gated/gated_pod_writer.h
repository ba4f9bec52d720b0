#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "controller/framework/queue_event_handlers.h"
#include "controller/framework/reconciler.h"
#include "controller/framework/refusals.h"
#include "lifecycle/podgroup/group_plan.h"

namespace berth::controller::gated {

// Makes the writes to gated pods, many at a time, so that a large group starts and stops as fast as a small one.
class GatedPodWriter {
 public:
  struct Write {
    lifecycle::PodAction pod_action;
    api::ObjectKey workload;
    // The parent gets the events of the pod's start and stop too.
    std::optional<api::ObjectRef> parent;
  };

  // `changed` is called when `may_have_started` or `refusal_of` has a new answer for a pod of that Workload.
  GatedPodWriter(ControllerContext& ctx, QueueEventHandlers& handlers,
                 std::function<void(const api::ObjectKey& workload)> changed);

  void start() { reconciler_.start(); }

  // An order stands until it is replaced or cancelled, or the pod changes.
  void order(Write order);
  void cancel(const api::ObjectKey& pod) { orders_.erase(pod); }
  // For every new version of a pod, and its end.
  void forget(const api::ObjectKey& pod);

  // Whether a write that lifts the gate of this very version may yet be stored.
  bool may_have_started(const api::GatedPod& pod) const;
  // Why the API server keeps refusing to start this very version, or to mark it for termination. Empty if it does not.
  Name refusal_of(const api::GatedPod& pod) const;

 private:
  // The last write to a pod that has not changed since.
  struct LastWrite {
    std::string version;
    api::ObjectKey workload;
    bool may_have_started = false;
  };

  ReconcileResult reconcile(const api::ObjectKey& key) EXCLUDES(cache::ContextRank::lock);
  std::optional<ApiCall> start_call(const Write& order) EXCLUDES(cache::ContextRank::lock);
  void take_response(const Write& order, const client::Request& request, const client::Response& response);

  ControllerContext& ctx_;
  QueueEventHandlers& handlers_;
  std::function<void(const api::ObjectKey&)> changed_;
  std::unordered_map<api::ObjectKey, Write> orders_;
  std::unordered_map<api::ObjectKey, LastWrite> attempts_;
  Refusals refusals_;
  Reconciler reconciler_;
};

}  // namespace berth::controller::gated
