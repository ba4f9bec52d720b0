#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cache/context.h"
#include "cache/nodes/scheduler_cache.h"
#include "config/configuration.h"
#include "scheduler/admission/admitter.h"
#include "scheduler/admission/reservation_policy.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/pods/pod_scheduler.h"
#include "scheduler/preemption/pod_preempts_workloads.h"

namespace berth::scheduler {

// Owns the two caches, the scheduling cycle, and every operation that touches both caches. The daemon, `simulate`,
// `explain` and the tests all decide through it. Cycles run on one thread; the other methods are safe on any.
class Scheduler {
 public:
  // Gets the decisions of each step of a cycle, with no lock held. Returning false ends the cycle early.
  using Sink = std::function<bool(Decisions)>;
  using Change = std::function<void(cache::QueueState&)>;
  // The work that a change to the caches calls for.
  struct Changed {
    cache::StaleStatuses stale;
    bool needs_cycle = false;
  };

  // `config` must outlive the Scheduler, and change only through `reconfigure`.
  Scheduler(const config::Configuration& config, Clock clock);

  CycleResult cycle(Now now, const Sink& sink) EXCLUDES(cache::ContextRank::lock, cache::CacheRank::lock);
  // Does only what a restart must before any decision: plans the missing pods of the Workloads that hold quota.
  void repair_all_gangs(Now now, const Sink& sink) EXCLUDES(cache::CacheRank::lock);
  // On a virtual clock: gives the pending Workloads the reasons and start estimates that a real one would have by now.
  void complete_pending_reasons(Time now) EXCLUDES(cache::ContextRank::lock, cache::CacheRank::lock);

  // For a change that gives no Workload quota, and takes it from none.
  Changed edit_queues(const Change& change) EXCLUDES(cache::ContextRank::lock, cache::CacheRank::lock);
  // For any change to one Workload. Its gang is opened, resized or closed to match.
  Changed edit_workload(const api::ObjectKey& workload, Time now, const Change& change)
      EXCLUDES(cache::ContextRank::lock, cache::CacheRank::lock);
  Changed update_namespace(const cache::Ptr<api::Namespace>& before, const cache::Ptr<api::Namespace>& after)
      EXCLUDES(cache::ContextRank::lock, cache::CacheRank::lock);
  // For the DeviceKinds. Placement reads all but the templates, and quota reads all but the claims and taint rules.
  template <typename Object>
  Changed update_devices(const cache::Ptr<Object>& before, const cache::Ptr<Object>& after)
      EXCLUDES(cache::ContextRank::lock, cache::CacheRank::lock) {
    Changed changed;
    if constexpr (cache::KindList<api::DeviceClass, api::ResourceSlice>::contains<Object>)
      changed = edit_queues([&](cache::QueueState& queues) { queues.update(before, after); });
    const cache::SchedulerCache::Editor nodes(cache_);
    nodes->set_object((after ? after : before)->meta.key, after);
    changed.needs_cycle |= nodes->needs_cycle();
    return changed;
  }
  Changed update_devices(const cache::Ptr<api::ResourceClaimTemplate>& before,
                         const cache::Ptr<api::ResourceClaimTemplate>& after)
      EXCLUDES(cache::ContextRank::lock, cache::CacheRank::lock);
  // Runs `change`, which edits the Configuration's `scheduler` block, between two decisions.
  Changed reconfigure(const std::function<void()>& change) EXCLUDES(cache::ContextRank::lock, cache::CacheRank::lock);

  // For reading, and for changes to nodes and pods.
  cache::Context& context() { return context_; }
  cache::SchedulerCache& cache() { return cache_; }
  const HoldLedger& holds() const REQUIRES_SHARED(cache::CacheRank::lock) { return holds_; }
  // For asking what a decision would be, given the two states under their locks.
  SchedulingContext scheduling_context(cache::QueueState& queues, cache::NodeState& nodes, Time now) {
    return {queues, nodes, equivalence_, holds_, config_, now};
  }

 private:
  class Cycle;

  const config::Configuration& config_;
  cache::Context context_;
  cache::SchedulerCache cache_;
  // The cache lock guards `equivalence_` and `holds_`.
  EquivalenceCache equivalence_;
  HoldLedger holds_;
  // Only the thread that runs the cycles uses the rest.
  ReservationPolicy reservations_;
  Admitter admitter_;
  PodPreemptsWorkloads last_resort_;
  // False from a start until admission has had a turn that no preview cut short. Until then the holds are not made
  // again, so unqueued pods would take what was kept.
  bool has_tried_workloads_ = false;
};

}  // namespace berth::scheduler
