#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "controller/queue_feed.h"
#include "controller/runtime/reconciler.h"
#include "controller/writes/refusals.h"
#include "lifecycle/podgroup/group_plan.h"

namespace berth::controller::gated {

// Makes the writes to gated pods, many at a time, so that a large group starts and stops as fast as a small one.
class Chores {
 public:
  struct Order {
    lifecycle::Chore chore;
    api::ObjectKey workload;
    // It hears of the pod's start and stop too.
    std::optional<api::ObjectRef> parent;
  };

  // `changed` is called when `may_have_started` or `refusal_of` has a new answer for a pod of that Workload.
  Chores(Runtime& runtime, QueueFeed& feed, std::function<void(const api::ObjectKey& workload)> changed);

  void start() { reconciler_.start(); }

  // It stands until it is replaced or cancelled, or the pod changes.
  void order(Order order);
  void cancel(const api::ObjectKey& pod) { orders_.erase(pod); }
  // For every new version of a pod, and its end.
  void forget(const api::ObjectKey& pod);

  // Whether a write that lifts the gate of this very version may yet be stored.
  bool may_have_started(const api::GatedPod& pod) const;
  // Why the API server keeps refusing to start or condemn this very version. Empty unless it does.
  Name refusal_of(const api::GatedPod& pod) const;

 private:
  // The last write to a pod that has not changed since.
  struct Attempt {
    std::string version;
    api::ObjectKey workload;
    bool may_have_started = false;
  };

  Step reconcile(const api::ObjectKey& key) EXCLUDES(cache::ContextRank::lock);
  std::optional<Call> start_call(const Order& order) EXCLUDES(cache::ContextRank::lock);
  void take_response(const Order& order, const client::Request& request, const client::Response& response);

  Runtime& runtime_;
  QueueFeed& feed_;
  std::function<void(const api::ObjectKey&)> changed_;
  std::unordered_map<api::ObjectKey, Order> orders_;
  std::unordered_map<api::ObjectKey, Attempt> attempts_;
  Refusals refusals_;
  Reconciler reconciler_;
};

}  // namespace berth::controller::gated
