#pragma once

#include <functional>
#include <memory>

#include "controller/pods/binder.h"
#include "controller/pods/deallocator.h"
#include "controller/pods/evictor.h"
#include "controller/pods/node_keeper.h"
#include "controller/pods/steered_pods.h"

namespace berth::controller {

// Feeds the SchedulerCache from the API server, and carries out what the scheduler decides on pods. I/O thread only.
class PodController {
 public:
  // `awaits_workload` tells whether a pod's Workload has been preempted or shrunk, and that is not stored yet. All
  // callbacks are called with no lock held.
  PodController(ControllerContext& ctx, scheduler::Scheduler& scheduler, DeviceEventHandlers& devices,
                pods::PodEventHandler::Hooks hooks, std::function<bool(const api::Pod&)> awaits_workload,
                pods::FailureWatch::Warn warn);

  // Lets the controller write. Call it once every informer has synced.
  void start() EXCLUDES(cache::CacheRank::lock);
  // Asks the `withheld` hook again about the unbound pods of this controlling owner.
  void reconsider(const Name& owner_uid) { pod_handler_.reconsider(owner_uid); }
  // Asks the `uncounted` hook again about this pod.
  void reconsider_pod(const api::ObjectKey& pod) { pod_handler_.reconsider_pod(pod); }
  // The pods that have not ended.
  const informers::Informer<api::Pod>& pods() const { return handlers_.pods; }
  const pods::NodeEventHandlers& handlers() const { return handlers_; }
  // Takes the pending pods, bindings, deallocations and evictions out of `decisions`.
  void carry_out(scheduler::Decisions& decisions);

 private:
  void activate_all_later();

  ControllerContext& ctx_;
  pods::NodeEventHandlers handlers_;
  pods::PodConditionWriter condition_writer_;
  pods::PodEventHandler pod_handler_;
  pods::FailureWatch failures_;
  pods::Deallocator deallocator_;
  pods::Binder binder_;
  pods::Evictor evictor_;
  pods::SteeredPods steered_;
  pods::NodeKeeper node_keeper_;
  std::unique_ptr<client::Operation> next_activation_;
};

}  // namespace berth::controller
