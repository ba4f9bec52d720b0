#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "controller/pods/deallocator.h"
#include "controller/pods/failure_watch.h"
#include "controller/pods/pod_event_handler.h"
#include "controller/pods/pre_bind.h"

namespace berth::controller::pods {

// Binds assumed pods, after their PreBind steps. A pod stays assumed for as long as a write that binds it may yet be
// stored.
class Binder {
 public:
  Binder(ControllerContext& ctx, NodeEventHandlers& handlers, PodEventHandler& pod_handler,
         PodConditionWriter& condition_writer, FailureWatch& failures, const Deallocator& deallocator);

  void start() { reconciler_.start(); }
  void add(scheduler::Binding binding);

 private:
  struct BindAttempt {
    scheduler::Binding binding;

    std::vector<std::shared_ptr<PreBindStep>> steps;
    // The claims whose changes concern the attempt.
    std::vector<api::ObjectKey> claims;
    Instant began;
    // Until then, a bind whose outcome is unknown may still be stored.
    Instant in_doubt_until;
    // Why the attempt is to be given up.
    std::optional<Name> failure;
    // False if another node would fare no better, as when the API server is busy or a webhook is down.
    bool blames_node = true;
    // A bind may have been stored, so the pod must keep what its steps have given it.
    bool may_be_bound = false;
    // The steps are being undone, so there is no way back.
    bool is_given_up = false;
  };
  using BindAttempts = std::unordered_map<api::ObjectKey, BindAttempt>;

  std::shared_ptr<PreBindStep> step_for(const cache::VolumeChoice& choice, const scheduler::Binding& binding) const;
  std::shared_ptr<PreBindStep> step_for(const cache::DeviceChoice& choice, const scheduler::Binding& binding) const;
  ReconcileResult reconcile(const api::ObjectKey& key);
  // Empty for a pod that has no topology gate.
  std::optional<ReconcileResult> ungate_to_node(const scheduler::Binding& binding);
  // Empty once every step is done, or the attempt has failed.
  std::optional<ReconcileResult> pre_bind(BindAttempt& attempt);
  // Empty once every step is undone.
  static std::optional<ReconcileResult> undo(BindAttempt& attempt);
  void watch(BindAttempt& attempt, const api::ObjectKey& claim);
  ReconcileResult give_up(BindAttempts::iterator entry);
  void take_reply(const api::Pod& pod, const client::Response& response);
  void tell_failure(const BindAttempt& attempt, std::string_view why);
  void on_pod(const api::PodPtr& before, const api::PodPtr& after);
  void on_claim(const api::ObjectKey& claim);
  BindAttempts::iterator find(const api::Pod& pod);
  void succeed(BindAttempts::iterator entry);
  void erase(BindAttempts::iterator entry);

  ControllerContext& ctx_;
  NodeEventHandlers& handlers_;
  PodEventHandler& pod_handler_;
  PodConditionWriter& condition_writer_;
  FailureWatch& failures_;
  const Deallocator& deallocator_;
  BindAttempts attempts_;
  std::unordered_multimap<api::ObjectKey, api::ObjectKey> pods_by_claim_;
  Reconciler reconciler_;
};

}  // namespace berth::controller::pods
