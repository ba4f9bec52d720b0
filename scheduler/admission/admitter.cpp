#include "scheduler/admission/admitter.h"

#include <algorithm>
#include <utility>

#include "cache/quota/growth.h"
#include "scheduler/admission/assign.h"
#include "scheduler/admission/lent_quota_policy.h"
#include "scheduler/admission/moves.h"
#include "scheduler/admission/preemptors.h"
#include "scheduler/framework/capacity.h"
#include "scheduler/gangs/planned_pods.h"
#include "scheduler/holds/hold_ledger.h"

namespace berth::scheduler {
namespace {

// Each Workload that gets a new pending reason costs the API server a write and two events.
constexpr Duration pause_per_refreshed_reason = std::chrono::milliseconds{20};

cache::Usage request_of(const AdmissionContext& context, const Assignment& assignment) {
  return cache::usage_of(*context.entry.workload, assignment.admission);
}

// Whether the Workload would pass its queue's blocked head. A preemptor has a hold of its own, and passes nobody.
bool would_backfill(const cache::WorkloadInfo& entry, cache::QueueState& queues) {
  const Name& queue = entry.accounting.cluster_queue;
  return queues.catalog().cluster_queues.named(queue)->spec.backfill && !entry.nomination &&
         queues.pending().first(queue) != &entry;
}

// For a Workload that lacks quota. Returns whether even empty nodes would not hold it, and then adds a remark.
bool remark_if_it_never_fits(const AdmissionContext& context, cache::Inadmissibility& why) {
  if (why.hints.shortfalls.empty() || !needs_nodes(context)) return false;
  std::optional<cache::Cause> cause = why_it_never_fits(context);
  if (!cause) return false;
  why.reason.remarks = {{.kind = cache::Cause::Kind::NeverFits, .parts = {*std::move(cause)}}};
  why.hints.events |= cache::ClusterEvent::NodeChanged;
  return true;
}

// A Workload that has been preempted again and again stays out for a while. See PreemptionRounds.
std::optional<cache::Inadmissibility> backoff_of(const AdmissionContext& context) {
  const cache::EvictionRecord* record = context.entry.evictions.get();
  if (record == nullptr || record->backoff_until <= context.now || context.entry.nomination) return std::nullopt;
  return cache::Inadmissibility{
      {{.kind = cache::Cause::Kind::PreemptionBackoff, .detail = format_time(record->backoff_until)}},
      {.retry_at = record->backoff_until}};
}

// Whether both wait in one queue, where nothing but their UIDs orders them.
bool are_tied(const cache::WorkloadInfo& left, const cache::WorkloadInfo& right) {
  const auto place = [](const cache::Accounting& each) {
    return std::tie(each.cluster_queue, each.queued.value().local_queue, each.order.priority, each.order.timestamp);
  };
  return left.accounting.queued && right.accounting.queued && place(left.accounting) == place(right.accounting);
}

}  // namespace

AdmissionOutcome Admitter::admit_next(const SchedulingContext& context, Decisions& decisions) {
  const cache::WorkloadInfo* head = next_head(context);
  const std::optional<api::ObjectKey> awaited = std::exchange(awaited_preview_, std::nullopt);
  if (head == nullptr) {
    if (clock_ == Clock::Real) expected_starts_.update(context);
    return AdmissionOutcome::NothingToTry;
  }
  const cache::WorkloadInfo* waited_for = awaited ? context.queues.find(*awaited) : nullptr;
  const cache::WorkloadInfo& entry = waited_for != nullptr && are_tied(*waited_for, *head) ? *waited_for : *head;
  AdmissionContext admission{context, entry, !would_backfill(*head, context.queues), true};
  admission.is_paused = SearchPacer::pauses(admission);
  if (context.queues.awaits_preview(entry) && needs_nodes(admission)) {
    decisions.awaited_preview = awaited_preview_ = entry.key();
    return AdmissionOutcome::AwaitsPreview;
  }
  auto result = assign_flavors(admission);
  const AdmissionOutcome outcome = result ? carry_out(admission, *std::move(result), decisions) : result.error();
  // The result may have counted for the head too, which has not had its own try.
  if (&entry != head && head->accounting.queued) {
    cache::PendingQueues& pending = context.queues.pending();
    pending.activate(pending.group_of(*head));
  }
  return outcome;
}

const cache::WorkloadInfo* Admitter::next_head(const SchedulingContext& context) {
  // Making a hold or ending one can make further queues dirty.
  do {
    take_in_changes(context);
    update_heads(context);
    update_holds(context);
  } while (context.queues.needs_cycle());

  while (!heads_.empty()) {
    const Name queue = heads_.first(context.queues.quota().projected());
    if (const cache::WorkloadInfo* head = requeuer(context).head_of(queue)) return head;
    heads_.withdraw(queue);
  }
  if (borrowers_.empty()) refresh_stale_reasons(context);
  for (const Name& queue : std::exchange(borrowers_, {})) context.queues.quota().note_freed(queue);
  return context.queues.needs_cycle() ? next_head(context) : nullptr;
}

// Tells the holds' policies what has happened since the last call, and requeues the Workloads that it can help.
void Admitter::take_in_changes(const SchedulingContext& context) {
  context.queues.advance_to(context.now);
  context.holds.end_needless(context);
  cache::NodeEvents events = context.nodes.take_events();
  std::ranges::sort(events.nodes);
  events.nodes.erase(std::ranges::unique(events.nodes).begin(), events.nodes.end());
  const std::uint64_t freed_generation = context.queues.quota().freed_generation();
  const bool quota_freed = std::exchange(freed_generation_, freed_generation) != freed_generation;
  if (std::exchange(node_inputs_, context.nodes.inputs()) != context.nodes.inputs())
    context.queues.history().note_input();

  if (quota_freed) extend_lent_quota_holds(context);
  if (quota_freed || context.queues.needs_cycle()) expected_starts_.outdate();
  starvation_.note_events(events.events, quota_freed);
  backfill_.note_events(events.events, quota_freed);
  // The holds come first, since they decide which Workloads are worth requeueing.
  update_holds(context);

  context.queues.pending().activate_due(context.now);
  Requeuer changes = requeuer(context);
  changes.requeue_for_freed_quota();
  changes.requeue_for_events(events);
}

void Admitter::update_holds(const SchedulingContext& context) {
  if (deadlines_.take_due(context.now)) {
    starvation_.retry_all();
    starvation_.outdate();
    backfill_.outdate();
  }
  if (starvation_.update_holds(context)) backfill_.outdate();
  backfill_.update_holds(context);
  requeuer(context).requeue_for_released_holds();
}

void Admitter::update_heads(const SchedulingContext& context) {
  cache::QueueState& queues = context.queues;
  const std::set<Name> dirty = queues.pending().take_dirty();
  // All the old heads go before any new one enters, since a Workload may have moved from one queue to another.
  for (const Name& queue : dirty) heads_.withdraw(queue);
  for (const Name& queue : dirty) {
    review_lent_quota_hold(queue, context);
    if (!queues.quota().preemptors(queue).empty() && queues.catalog().cluster_queues.named(queue)->spec.strict_fifo)
      yield_nominations_to({context, *queues.pending().first(queue)});
    starvation_.note_dirty(queue, context);
    backfill_.note_dirty(queue, context);
    if (const cache::WorkloadInfo* head = requeuer(context).head_of(queue)) enter_untried({context, *head});
  }
}

// The better the guess at a head's place, the fewer heads are tried only to find that another goes first.
void Admitter::enter_untried(const AdmissionContext& head) {
  const int borrow_level = least_borrow_level(head);
  std::optional<cache::Usage> request =
      head.config.fair_sharing && !head.entry.nomination ? only_request(head) : std::nullopt;
  if (!request) return heads_.enter(head.entry, borrow_level);
  heads_.enter(head.entry, borrow_level, *std::move(request), head.queues.quota().projected());
}

void Admitter::refresh_stale_reasons(const SchedulingContext& context) {
  cache::PendingQueues& pending = context.queues.pending();
  if (clock_ == Clock::Virtual || context.now < next_refresh_ || !pending.has_stale_reasons()) return;
  next_refresh_ =
      context.now + (pause_per_refreshed_reason * static_cast<std::int64_t>(pending.refresh_stale_reasons()));
}

void Admitter::complete_pending_reasons(const SchedulingContext& context) {
  backfill_.update_all_holds(context);
  ExpectedStarts::update_all(context);
}

std::optional<Time> Admitter::next_alarm(const cache::QueueState& queues) const {
  const bool refreshes = clock_ == Clock::Real && queues.pending().has_stale_reasons();
  return earliest({refreshes ? std::optional(next_refresh_) : std::nullopt, queues.pending().next_retry(),
                   deadlines_.next_alarm(), backfill_.next_alarm(queues), queues.next_overdue(),
                   clock_ == Clock::Real ? expected_starts_.next_alarm(queues) : std::nullopt});
}

std::expected<AssignmentResult, AdmissionOutcome> Admitter::assign_flavors(const AdmissionContext& context) {
  const HoldSetAside aside(context);
  cache::QuotaTree& projected = context.queues.quota().projected();

  // Quota alone comes first: it is far cheaper to check than the nodes, and it settles whose turn it is.
  AssignmentResult result = assign(context, false);
  const bool lacks_only_quota = !result.assignment && !remark_if_it_never_fits(context, result.inadmissible);
  if (context.may_start_next()) update_lent_quota_hold(context, lacks_only_quota && !context.entry.growth);
  if (!result.assignment) return make_way(context, std::move(result));

  heads_.enter(context.entry, result.assignment->borrow_level, request_of(context, *result.assignment), projected);
  if (heads_.first(projected) != context.queue_name()) return std::unexpected(AdmissionOutcome::Yielded);
  if (needs_nodes(context) && must_let_pods_go_first(context)) return std::unexpected(AdmissionOutcome::PodsGoFirst);
  return make_way(context, assign_beside_holds(context, std::move(result)));
}

BackfillCheck Admitter::holds_binding(const AdmissionContext& context) {
  if (context.may_preempt) return {context, starvation_, nullptr};
  backfill_.prepare_to_pass(context.queue_name(), context);
  return {context, starvation_, backfill_.hold_of_head(context.queue_name(), context.holds)};
}

// Holds are applied only to a Workload that would fit without them, so that nobody else waits for them to change.
AssignmentResult Admitter::assign_beside_holds(const AdmissionContext& context, AssignmentResult by_quota) {
  const BackfillCheck holds = holds_binding(context);
  AssignmentResult result = holds.apply(std::move(by_quota), false);
  if (result.assignment && needs_nodes(context)) {
    const bool has_quota = result.can_start();
    result = holds.apply(assign(context, true), true);
    result.inadmissible.hints.lacks_room &= has_quota;
    if (!result.assignment && !has_quota) remark_if_it_never_fits(context, result.inadmissible);
  }
  if (!result.assignment && result.inadmissible.hints.blocked_by_hold && !context.entry.growth)
    result = guests_.assign_as_guest(context, holds, std::move(result));
  return result;
}

// Evicting opportunistic Workloads, and then moving others, come before any victims of the queue's preemption policy.
AssignmentResult Admitter::make_way(const AdmissionContext& context, AssignmentResult result) {
  const bool needs_way = result.assignment ? result.assignment->evicts() : !result.inadmissible.reason.is_hopeless();
  if (!needs_way || !context.may_preempt || context.entry.growth ||
      (context.entry.preview && context.entry.preview->on_trial))
    return result;
  const BackfillCheck holds = holds_binding(context);
  cache::RequeueHints& hints = result.inadmissible.hints;
  if (auto way = guests_.evict_opportunists(context, holds, hints).or_else([&] {
        return context.is_paused ? std::nullopt : move_others(context, holds, hints);
      }))
    result.assignment = std::move(way);
  return result;
}

// A waiting pod that outranks the Workload's pods would evict it, to get the room that has just freed. Such pods go
// first only once for each decision, or a stream of them could keep every Workload from being admitted.
bool Admitter::must_let_pods_go_first(const AdmissionContext& context) {
  if (context.nodes.has_gangs_to_repair()) return true;
  context.nodes.activate_pods();
  pods_went_first_ =
      !pods_went_first_ && context.nodes.scheduling_queue().mark_urgent_above(lowest_pod_priority(context));
  return pods_went_first_;
}

AdmissionOutcome Admitter::carry_out(const AdmissionContext& context, AssignmentResult result, Decisions& decisions) {
  if (context.entry.nomination && needs_nodes(context)) report_overdue_victims(context, decisions);
  std::optional<cache::Inadmissibility> why;
  if (!result.assignment) {
    drop_nomination(context);
    why = std::move(result.inadmissible);
  } else {
    why = backoff_of(context);
  }
  if (!why && !result.can_start()) {
    mark_inadmissible(context, preempt(context, std::move(result), decisions));
    return AdmissionOutcome::Preempting;
  }
  if (!why) why = reason_to_wait(context, *result.assignment);
  if (why) {
    mark_inadmissible(context, *std::move(why));
    return AdmissionOutcome::Inadmissible;
  }
  decisions.admits_several_pod_sets = result.assignment->plan.pod_sets.size() > 1;
  admit(context, *std::move(result.assignment));
  return AdmissionOutcome::Admitted;
}

// Why a Workload that fits must wait all the same.
std::optional<cache::Inadmissibility> Admitter::reason_to_wait(const AdmissionContext& context,
                                                               const Assignment& assignment) const {
  const auto& waiting = context.config.wait_for_pods_ready;
  if (waiting && waiting->block_admission && context.queues.quota().has_pods_not_ready())
    return cache::Inadmissibility{{{.kind = cache::Cause::Kind::OthersNotReady}}, {.awaits_pods_ready = true}};
  if (context.entry.nomination) return std::nullopt;
  if (auto why = wait_for_preemptor(context)) return why;
  return check_lent_quota(context, assignment.borrow_level, request_of(context, assignment));
}

void Admitter::admit(const AdmissionContext& context, Assignment assignment) {
  if (assignment.borrow_level > 0 && context.queues.pending().awaits_more_than_free_quota())
    borrowers_.insert(context.queue_name());
  backfill_.outdate();
  starvation_.outdate_holds();
  starvation_.note_admitted(context.entry.accounting.order);
  if (context.entry.nomination) starvation_.note_preemptor_started();
  const cache::WorkloadInfo& entry = context.entry;
  if (entry.growth) {
    // The job runs on, so its slice goes on with the clock and the terms that the job has.
    const cache::WorkloadInfo& predecessor = *entry.growth->predecessor;
    context.queues.assume(entry.key(), cache::whole_admission(std::move(assignment.admission), entry),
                          start_if_admitted(context) ? predecessor.accounting.started : std::nullopt,
                          predecessor.terms());
  } else {
    context.queues.assume(entry.key(), std::move(assignment.admission), start_if_admitted(context),
                          {entry.workload->limit_given_by(context.queue().spec.terms), std::move(assignment.hosts)});
  }
  sync_placeholders(context.entry.key(), context.queues, context.nodes, context.now, assignment.plan);
  context.holds.end(HoldKind::Preemptor, context.entry.key(), context.nodes);
}

void Admitter::mark_inadmissible(const AdmissionContext& context, cache::Inadmissibility why) {
  why.hints.backfilling = !context.may_preempt;
  if (why.reason.remarks.empty() && !context.entry.nomination) name_preemptor(context, why);
  // On a virtual clock nobody reads the reason meanwhile, so it is not worked out again when the hold ends.
  if (clock_ == Clock::Virtual) why.hints.hold_owner.reset();
  // Nothing is kept for growth, which may not fit for as long as the job itself runs.
  const bool is_growth = context.entry.growth != nullptr;
  const bool gets_no_hold = !context.entry.nomination && (is_growth || why.reason.is_hopeless());
  why.hints.sets_aside = gets_no_hold && context.queue().spec.backfill;
  if (!why.hints.backfilling && !gets_no_hold && context.entry.accounting.queued.value().is_overdue) {
    starvation_.note_overdue(context, why.hints);
  } else if (!why.hints.backfilling && !is_growth && why.hints.lacks_room) {
    starvation_.note_lacks_room(context, why.hints);
  }
  why.hints.is_starved = why.hints.blocked_by_hold && starvation_.contender(context).is_starved;
  if (!context.entry.nomination) pacer_.pace(context, why.hints);
  why.hints.selected = selected_for(why.hints.capacity, context.nodes);
  context.queues.mark_inadmissible(context.entry.key(), std::move(why));
  requeuer(context).enlist(context.queues.pending().group_of(context.entry));
  // The start estimate is worked out at once, so that the user gets it together with the reason.
  backfill_.note_dirty(context.queue_name(), context);
  update_holds(context);
}

}  // namespace berth::scheduler
