#pragma once

#include <expected>
#include <optional>
#include <set>

#include "scheduler/admission/backfill_policy.h"
#include "scheduler/admission/expected_starts.h"
#include "scheduler/admission/head_order.h"
#include "scheduler/admission/opportunism.h"
#include "scheduler/admission/requeuer.h"
#include "scheduler/admission/search_pacer.h"
#include "scheduler/framework/decisions.h"

namespace berth::scheduler {

// Decides on one Workload at a time, so that the Scheduler can let go of the locks in between.
class Admitter {
 public:
  Admitter(const config::Configuration& config, Clock clock)
      : clock_(clock), heads_(config), deadlines_(config.scheduler, clock), backfill_(starvation_, deadlines_, clock) {}
  Admitter(const Admitter&) = delete;
  Admitter& operator=(const Admitter&) = delete;

  // Tries the head whose turn it is.
  AdmissionOutcome admit_next(const SchedulingContext& context, Decisions& decisions);
  // On a virtual clock: gives the pending Workloads the reasons and start estimates that a real one would have by now.
  void complete_pending_reasons(const SchedulingContext& context);
  // When time alone will next give the Admitter something to do.
  std::optional<Time> next_alarm(const cache::QueueState& queues) const;

 private:
  Requeuer requeuer(const SchedulingContext& context) const { return {context, starvation_, backfill_}; }

  // Finding the head.
  void take_in_changes(const SchedulingContext& context);
  void update_holds(const SchedulingContext& context);
  void update_heads(const SchedulingContext& context);
  void enter_untried(const AdmissionContext& head);
  const cache::WorkloadInfo* next_head(const SchedulingContext& context);
  void refresh_stale_reasons(const SchedulingContext& context);

  // Deciding on the head. `assign_flavors` returns an outcome in place of a result if it is not the head's turn.
  std::expected<AssignmentResult, AdmissionOutcome> assign_flavors(const AdmissionContext& context);
  BackfillCheck holds_binding(const AdmissionContext& context);
  AssignmentResult assign_beside_holds(const AdmissionContext& context, AssignmentResult by_quota);
  AssignmentResult make_way(const AdmissionContext& context, AssignmentResult result);
  bool must_let_pods_go_first(const AdmissionContext& context);
  AdmissionOutcome carry_out(const AdmissionContext& context, AssignmentResult result, Decisions& decisions);
  std::optional<cache::Inadmissibility> reason_to_wait(const AdmissionContext& context,
                                                       const Assignment& assignment) const;
  void admit(const AdmissionContext& context, Assignment assignment);
  void mark_inadmissible(const AdmissionContext& context, cache::Inadmissibility why);

  Clock clock_;
  HeadOrder heads_;
  ForecastDeadlines deadlines_;
  StarvationPolicy starvation_{deadlines_};
  BackfillPolicy backfill_;
  GuestPolicy guests_;
  SearchPacer pacer_{clock_};
  ExpectedStarts expected_starts_;
  // The caches' counters when changes were last taken in.
  std::uint64_t freed_generation_ = 0;
  std::uint64_t node_inputs_ = 0;
  bool pods_went_first_ = false;
  // The Workload whose turn had come when admission began to wait. It keeps that turn against a later one of the same
  // second, which its UID may put ahead.
  std::optional<api::ObjectKey> awaited_preview_;
  Time next_refresh_{};
  // A queue that borrows more may have new victims for the Workloads in its tree. Those are requeued once a burst of
  // admissions is over, not after each.
  std::set<Name> borrowers_;
};

}  // namespace berth::scheduler
