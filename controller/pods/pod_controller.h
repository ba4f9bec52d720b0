#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cache/nodes/scheduler_cache.h"
#include "controller/framework/controller_context.h"
#include "controller/framework/scheduling_loop.h"
#include "informers/informer.h"
#include "scheduler/framework/decisions.h"

namespace berth::controller {

// Feeds the SchedulerCache from the API server, and carries out what placement decides.
class PodController {
 public:
  // These are called on the I/O thread, with no lock held.
  struct Hooks {
    // Whether an unbound pod that names no Workload must wait, because its owner is queued or not yet seen.
    std::function<bool(const api::Pod&)> withheld;
    // A placed Workload has lacked room for `scheduler.replanTimeout`. Repeated at that interval while it does.
    std::function<void(const api::ObjectKey& workload, std::string why)> room_lost;
    std::function<void(scheduler::NewLayout)> laid_out;
    // Whether the pod's Workload has been preempted, and that is not stored yet.
    std::function<bool(const api::Pod&)> awaits_workload;
    // Hears of each change to a pod before the other hooks are asked about it.
    std::function<void(const api::PodPtr& before, const api::PodPtr& after)> seen;
    // Why an unbound pod would run outside quota, and so must wait. Empty if it would not.
    std::function<std::string(const api::Pod&)> uncounted;
  };

  PodController(ControllerContext& ctx, cache::SchedulerCache& cache, informers::Informer<api::Namespace>& namespaces,
                Hooks hooks);
  ~PodController();

  // Lets it write. Call once every informer has synced.
  void start() EXCLUDES(cache::CacheRank::lock);
  // Asks `withheld` again about the unbound pods of this controlling owner. On the I/O thread.
  void reconsider(const Name& owner_uid) EXCLUDES(cache::CacheRank::lock);
  // Asks `uncounted` again about this pod. On the I/O thread.
  void reconsider_pod(const api::ObjectKey& pod) EXCLUDES(cache::CacheRank::lock);
  // The pods that have not ended.
  const informers::Informer<api::Pod>& pods() const;

  // The rest is for the scheduling thread.

  // Evicts pods that have been counted as leaving already.
  void evict(std::vector<scheduler::PodEviction> evictions);
  // Plans missing room and binds Workloads' pods. True if it did anything.
  bool serve_rooms() EXCLUDES(cache::CacheRank::lock);
  // Tries a batch of the other pods. The result also says when the next room runs out of time.
  CycleResult place_unqueued() EXCLUDES(cache::CacheRank::lock);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::controller
