#pragma once

#include <vector>

#include "scheduler/admission/starved_workloads.h"

namespace berth::scheduler {

// Makes the Starved holds. A Workload is starved once it has waited `scheduler.reserveAfter` for nodes alone, or is
// overdue for any reason. In each ClusterQueue, the first starved Workload that would fit on empty nodes gets a hold,
// unless many queues have one already. Each hold is made around those of the Workloads ahead, so no two wait for each
// other.
class StarvationPolicy {
 public:
  explicit StarvationPolicy(ForecastDeadlines& deadlines) : deadlines_(deadlines) {}

  // The Workload as a Contender that is not backfilling and has no known end.
  Contender contender(const AdmissionContext& context) const;

  // For a Workload that has quota, and is about to be marked inadmissible for want of room.
  void note_lacks_room(const AdmissionContext& context, cache::RequeueHints& hints);
  // For a Workload that has waited its queue's `max-wait`, and is about to be marked inadmissible.
  void note_overdue(const AdmissionContext& context, cache::RequeueHints& hints) { list(context, hints); }
  void note_events(cache::ClusterEvents events, bool quota_freed);
  void note_dirty(const Name& queue, const SchedulingContext& context);
  void note_admitted(const cache::QueueOrder& order);
  // A preemptor's hold has no end, so it may have kept an overdue Workload from having one.
  void note_preemptor_started();
  // Any admission may have taken what was held, or made an owner borrow.
  void outdate_holds() { has_outdated_holds_ = true; }
  void outdate() { outdated_ = true; }
  // Has the Workloads that found no forecast try again at once.
  void retry_all();
  // Looks at each starved Workload, if anything has happened since the last call. Returns whether a hold changed.
  bool update_holds(const SchedulingContext& context);

 private:
  class Pass;

  void list(const AdmissionContext& context, cache::RequeueHints& hints);
  void drop_those_that_left(const SchedulingContext& context);

  ForecastDeadlines& deadlines_;
  StarvedWorkloads starved_;
  std::vector<Starved*> with_holds_;
  // A pass is due for all the starved Workloads, or for those with holds alone.
  bool outdated_ = false;
  bool has_outdated_holds_ = false;
  std::size_t passes_since_sweep_ = 0;
};

}  // namespace berth::scheduler
