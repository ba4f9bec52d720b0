#pragma once

#include <optional>
#include <unordered_set>

#include "scheduler/admission/backfill_check.h"
#include "scheduler/holds/hold_ledger.h"

namespace berth::scheduler {

// Decides which inadmissible Workloads a change can help, as kube-scheduler's queueing hints do for pods. It goes by
// RequeueHints, which is far cheaper than trying a Workload.
class Requeuer {
 public:
  Requeuer(const SchedulingContext& context, const StarvationPolicy& starvation, const BackfillPolicy& backfill)
      : context_(context), pending_(context.queues.pending()), starvation_(starvation), backfill_(backfill) {}

  void requeue_for_freed_quota();
  void requeue_for_events(const cache::NodeEvents& events);
  void requeue_for_released_holds();
  // The Workload that the ClusterQueue should try next, or null. In a StrictFIFO queue only a preemptor, or a Workload
  // that may backfill, is tried while one ahead of it is inadmissible.
  const cache::WorkloadInfo* head_of(const Name& queue);
  // Puts a group that has just been marked inadmissible on a WaitingList, if it has something to wait for with others.
  void enlist(cache::PendingGroup& group);

 private:
  using State = cache::Waiter::State;

  BackfillCheck check_for(const AdmissionContext& context, const cache::RequeueHints& hints) const;
  // In these, `oldest` is the oldest Workload that waits by the hints.
  bool may_fit_now(cache::RequeueHints& hints, const cache::WorkloadInfo& oldest) const;
  bool may_preempt_now(cache::RequeueHints& hints, const cache::WorkloadInfo& oldest) const;
  bool is_worth_a_try(cache::RequeueHints& hints, const cache::WorkloadInfo& oldest) const {
    return may_fit_now(hints, oldest) || may_preempt_now(hints, oldest);
  }
  std::optional<State> after_release(cache::Waiter& waiter, const cache::WorkloadInfo& oldest,
                                     const HoldLedger::Releases::Released& released);
  // Checks again a group whose state is Recheck, and returns whether it is to be tried.
  bool is_to_be_tried(cache::PendingGroup& group, cache::PendingQueue& queue);

  const SchedulingContext& context_;
  cache::PendingQueues& pending_;
  const StarvationPolicy& starvation_;
  const BackfillPolicy& backfill_;
  // The roots of the trees that `requeue_for_freed_quota` has been through.
  std::unordered_set<const cache::QuotaNode*> trees_;
};

}  // namespace berth::scheduler
