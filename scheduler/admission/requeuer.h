#pragma once

#include <unordered_map>
#include <vector>

#include "scheduler/admission/backfill_check.h"

namespace berth::scheduler {

// Decides which inadmissible Workloads a change can help, as kube-scheduler's queueing hints do for pods. It goes by
// each group's RequeueHints, which is far cheaper than trying the group.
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

 private:
  using State = cache::PendingGroup::State;

  BackfillCheck check_for(const AdmissionContext& context, const cache::RequeueHints& hints) const;
  bool may_fit_now(cache::PendingGroup& group) const;
  std::optional<State> after_release(cache::PendingGroup& group, std::span<const cache::NodeId> nodes);
  bool has_victims(const cache::PendingGroup& group);

  const SchedulingContext& context_;
  cache::PendingQueues& pending_;
  const StarvationPolicy& starvation_;
  const BackfillPolicy& backfill_;
  // For each tree: the least important Workload of each ClusterQueue that borrows. Worked out when first needed.
  std::unordered_map<const cache::QuotaNode*, std::vector<cache::QueueOrder>> last_borrowers_;
};

}  // namespace berth::scheduler
