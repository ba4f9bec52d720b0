#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "controller/pods/node_event_handlers.h"
#include "controller/pods/pod_condition_writer.h"

namespace berth::controller::pods {

// Passes pods on to the SchedulerCache: every bound one, and the unbound ones that are Berth's to try now.
class PodEventHandler {
 public:
  struct Hooks {
    // Whether a pod that names no Workload must wait for its owner's admission.
    std::function<bool(const api::Pod&)> withheld;
    std::function<void(const api::PodPtr& before, const api::PodPtr& after)> seen;
    // Why no Workload counts the pod. Empty if the pod may run.
    std::function<std::string(const api::Pod&)> uncounted;
  };

  PodEventHandler(ControllerContext& ctx, NodeEventHandlers& handlers, PodConditionWriter& condition_writer,
                  Hooks hooks);

  // Unbound pods wait for this, since their owners and nominated nodes must be known.
  void start();
  void reconsider(const Name& owner_uid);
  void reconsider_pod(const api::ObjectKey& pod) { offer(handlers_.pods.get(pod)); }
  // Take back the assumption of a pod that was not bound, and try the pod again: at once, or after a backoff.
  void retry(const api::Pod& pod);
  void retry_later(const api::Pod& pod);

 private:
  struct Failures {
    int count = 0;
    // Null once the backoff is over.
    std::unique_ptr<client::Operation> backoff;
  };

  bool is_ours(const api::PodPtr& pod) const;
  void on_pod(const api::PodPtr& before, const api::PodPtr& after);
  void index_owner(const api::PodPtr& before, const api::PodPtr& after);
  void warn_of_bad_input(const api::PodPtr& before, const api::PodPtr& after);
  std::string why_withheld(const api::Pod& pod) const;
  void offer(const api::PodPtr& pod);

  ControllerContext& ctx_;
  NodeEventHandlers& handlers_;
  PodConditionWriter& condition_writer_;
  Hooks hooks_;
  bool started_ = false;
  // Berth's unbound pods that name no Workload, by the UID of their controller.
  std::unordered_map<Name, std::unordered_set<api::ObjectKey>> by_owner_;
  std::unordered_set<api::ObjectKey> held_back_;
  std::unordered_map<api::ObjectKey, Failures> failures_;
};

}  // namespace berth::controller::pods
