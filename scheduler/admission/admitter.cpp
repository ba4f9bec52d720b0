#include "scheduler/admission/admitter.h"

#include <fmt/core.h>

#include <algorithm>

#include "scheduler/admission/assign.h"
#include "scheduler/admission/preemptors.h"
#include "scheduler/gangs/planned_pods.h"

namespace berth::scheduler {
namespace {

// Each that is told of a new cause costs the API server a write and two events.
constexpr Duration rest_per_straggler = std::chrono::milliseconds{20};

cache::Usage request_of(const AdmissionContext& context, const Assignment& assignment) {
  return cache::usage_of(*context.entry.workload, assignment.admission);
}

// Backfill: it stands behind a head that is blocked, and nothing is kept for it.
bool would_pass(const cache::WorkloadInfo& entry, cache::QueueState& queues) {
  const Name& queue = entry.accounting.cluster_queue;
  return queues.catalog().cluster_queues.named(queue)->spec.backfill && !entry.nomination &&
         queues.first_in(queue) != &entry;
}

// In a StrictFIFO queue a Workload is also tried behind the first: to pass it, or for its claim.
bool leads_its_line(const AdmissionContext& context) {
  return !context.queue().spec.strict_fifo ||
         context.queues.first_in(context.entry.accounting.cluster_queue) == &context.entry;
}

// For a Workload that waits for quota. Returns whether it would wait in vain, and then tells it so.
bool tell_if_it_never_fits(const AdmissionContext& context, cache::Inadmissibility& inadmissible,
                           cache::NodeState& nodes) {
  if (inadmissible.shortfalls.empty() || !needs_nodes(context)) return false;
  const std::optional<Name> why = why_it_never_fits(context, nodes);
  if (!why) return false;
  inadmissible.remark = fmt::format("Even with all the quota, Berth {}", why->str());
  inadmissible.events |= cache::ClusterEvent::NodeChanged;
  return true;
}

std::optional<cache::Inadmissibility> backoff_of(const AdmissionContext& context) {
  const cache::EvictionRecord* record = context.entry.evictions.get();
  if (record == nullptr || record->backoff_until <= context.now || context.entry.nomination) return std::nullopt;
  const std::string message = fmt::format("It has been preempted again and again, so it is not admitted before {}",
                                          format_time(record->backoff_until));
  return cache::Inadmissibility{.reason = {api::reason::pending, message}, .retry_at = record->backoff_until};
}

void warn_of_lost_room(cache::QueueState& queues, cache::NodeState& nodes, Time now) {
  for (const auto& [workload, why, time_left] : nodes.gangs().take_warnings()) {
    queues.warn({workload, "RoomLost",
                 fmt::format("It will be requeued whole at {} unless all its pods have room by then. {}",
                             format_time(now + time_left), why)});
  }
}

}  // namespace

cache::QueueRules queue_rules(const config::Configuration& config) {
  return {
      .resources = config.resources,
      .scheduler_name = config.scheduler.name,
      .requeue_by_eviction_time = config.wait_for_pods_ready && config.wait_for_pods_ready->requeue_by_eviction_time,
      .past_usage = config.admission_fair_sharing};
}

cache::NodeEvents Admitter::hear_news(cache::QueueState& queues, cache::NodeState& nodes, Time now) {
  cache::NodeEvents news = nodes.take_events();
  std::ranges::sort(news.nodes);
  news.nodes.erase(std::ranges::unique(news.nodes).begin(), news.nodes.end());
  const bool eased = std::exchange(easings_heard_, queues.quota_freed_generation()) != queues.quota_freed_generation();
  if (eased) blocked_heads_.note_gains(queues, config_.scheduler, now);
  if (std::exchange(inputs_heard_, nodes.inputs()) != nodes.inputs()) queues.note_input();
  reservations_.hear(news.events, eased);
  head_bookings_.hear(news.events, eased);
  return news;
}

BackfillCheck Admitter::deference_of(const AdmissionContext& context,
                                     const cache::Inadmissibility& inadmissible) const {
  return {context, reservations_,
          inadmissible.backfilling ? head_bookings_.booking_in(context.entry.accounting.cluster_queue) : nullptr};
}

bool Admitter::has_hope(const AdmissionContext& context, cache::Inadmissibility& inadmissible,
                        const cache::Cluster& cluster) const {
  return BackfillCheck(context).leaves_hope(inadmissible, cluster) &&
         (!inadmissible.blocked_by_hold || deference_of(context, inadmissible).leaves_hope(inadmissible, cluster));
}

cache::PendingQueue::HopeTest Admitter::hope_test(cache::QueueState& queues, const cache::NodeState& nodes,
                                                  Time now) const {
  return [this, &queues, &nodes, now](const cache::WorkloadInfo& entry, cache::Inadmissibility& inadmissible) {
    return has_hope({entry, queues, config_, now}, inadmissible, nodes.cluster());
  };
}

// One that no booking binds any more has a new cause to be told, and one that may displace pods has more ways to start.
void Admitter::wake_for_releases(cache::QueueState& queues, const cache::NodeState& nodes, Time now) {
  const auto may_displace = [&](const cache::CapacityHint& hint) {
    return nodes.cluster().has_unqueued_below(hint.pod->priority);
  };
  const auto prospect_of = [&](const cache::WorkloadInfo& entry, cache::Inadmissibility& inadmissible) {
    using enum cache::PendingQueue::Prospect;
    const AdmissionContext context{entry, queues, config_, now};
    const BackfillCheck deference = deference_of(context, inadmissible);
    if (!deference.binds() || std::ranges::any_of(inadmissible.capacity_hints, may_displace)) return NewCase;
    return deference.leaves_hope(inadmissible, nodes.cluster()) ? Hope : None;
  };
  for (const auto& [queue, released] : std::exchange(releases_, {}))
    queues.wake_deferring(queue, released, prospect_of);
}

void Admitter::keep_up_bookings(cache::QueueState& queues, cache::NodeState& nodes, Time now) {
  if (deadlines_.take_due(now)) {
    reservations_.end_rests();
    reservations_.outdate();
    head_bookings_.outdate();
  }
  if (reservations_.keep_up(queues, nodes, now)) head_bookings_.outdate();
  head_bookings_.keep_up(queues, nodes, now);
  wake_for_releases(queues, nodes, now);
}

void Admitter::tell_stragglers(cache::QueueState& queues, Time now) {
  if (clock_ == Clock::Virtual || now < next_telling_ || !queues.has_stragglers()) return;
  next_telling_ = now + (rest_per_straggler * static_cast<std::int64_t>(queues.tell_stragglers()));
}

// Admitting or parking a head stirs its queue, whose next head enters at the next step.
void Admitter::gather_heads(cache::QueueState& queues, cache::NodeState& nodes, Time now) {
  const cache::PendingQueue::HopeTest hopeful = hope_test(queues, nodes, now);
  do {
    release_abandoned_room(queues, nodes);
    const cache::NodeEvents news = hear_news(queues, nodes, now);
    // Who is worth waking depends on them.
    keep_up_bookings(queues, nodes, now);
    const std::set<Name> stirred = queues.take_stirred(news, hopeful, now);
    // All go before any enters, since a head may have moved from one to another.
    for (const Name& queue : stirred) order_.withdraw(queue);
    for (const Name& queue : stirred) {
      blocked_heads_.review(queue, queues);
      if (!queues.preemptors(queue).empty() && queues.catalog().cluster_queues.named(queue)->spec.strict_fifo)
        yield_claims_to({*queues.first_in(queue), queues, config_, now}, nodes);
      reservations_.review(queue, queues);
      head_bookings_.review(queue, queues);
      if (const cache::WorkloadInfo* head = queues.head(queue, hopeful)) order_.enter(*head);
    }
    keep_up_bookings(queues, nodes, now);
  } while (queues.is_stirred());
}

Admitter::Outcome Admitter::step(cache::QueueState& queues, cache::NodeState& nodes, Time now) {
  warn_of_lost_room(queues, nodes, now);
  last_resort_.serve(queues, nodes, now, evictions_);
  gather_heads(queues, nodes, now);

  while (!order_.empty()) {
    const Name queue = order_.first(queues.projected_quota());
    if (const cache::WorkloadInfo* head = queues.head(queue, hope_test(queues, nodes, now))) {
      const AdmissionContext context{*head, queues, config_, now, !would_pass(*head, queues), &nodes};
      auto result = judge(context, nodes);
      return result ? carry_out(context, std::move(*result), nodes) : result.error();
    }
    order_.withdraw(queue);
  }
  if (borrowers_.empty()) {
    tell_stragglers(queues, now);
    return Outcome::NothingToTry;
  }
  for (const Name& queue : std::exchange(borrowers_, {})) queues.note_quota_freed(queue);
  return step(queues, nodes, now);
}

void Admitter::tell_all(cache::QueueState& queues, cache::NodeState& nodes, Time now) {
  queues.tell_stragglers();
  head_bookings_.book_all(queues, nodes, now);
}

std::optional<Time> Admitter::next_alarm(const cache::QueueState& queues) const {
  std::optional<Time> soonest;
  const auto telling = clock_ == Clock::Real && queues.has_stragglers() ? std::optional(next_telling_) : std::nullopt;
  for (const auto& alarm : {telling, queues.next_alarm(), deadlines_.next_alarm(), head_bookings_.next_alarm(queues),
                            last_resort_.next_alarm()}) {
    if (alarm) soonest = std::min(*alarm, soonest.value_or(*alarm));
  }
  return soonest;
}

// A waiting pod that outranks its pods would evict it to get the room that has just freed. Such pods go first only once
// for each decision, or a stream of them could keep every Workload from being admitted.
bool Admitter::must_let_others_place(const AdmissionContext& context, cache::NodeState& nodes) {
  if (nodes.has_gangs_to_repair()) return true;
  nodes.activate_pods();
  pods_went_first_ = !pods_went_first_ && nodes.scheduling_queue().mark_urgent_above(lowest_pod_priority(context));
  return pods_went_first_;
}

// Quota alone comes first: it is far cheaper to ask than the nodes are, and it settles whose turn it is.
std::expected<AssignmentResult, Admitter::Outcome> Admitter::judge(const AdmissionContext& context,
                                                                   cache::NodeState& nodes) {
  const ClaimSetAside aside(context, nodes);
  AssignmentResult result = assign(context, nullptr);
  const bool lacks_only_quota = !result.assignment && !tell_if_it_never_fits(context, result.inadmissible, nodes);
  if (leads_its_line(context)) blocked_heads_.note(context, lacks_only_quota, order_);
  if (!result.assignment) return result;

  order_.enter(context.entry, result.assignment->borrow_level, request_of(context, *result.assignment),
               context.queues.projected_quota());
  if (order_.first(context.queues.projected_quota()) != context.entry.accounting.cluster_queue)
    return std::unexpected(Outcome::Yielded);
  if (needs_nodes(context) && must_let_others_place(context, nodes)) return std::unexpected(Outcome::AwaitsReplanning);

  // Bookings are asked only about what would fit without them, so that nobody else waits for them to change.
  const BackfillCheck deference(context, reservations_,
                                context.may_preempt ? nullptr : head_bookings_.booking_ahead_of(context, nodes));
  result = deference.apply(std::move(result), nullptr);
  if (result.assignment && needs_nodes(context)) {
    const bool has_quota = result.can_start();
    result = deference.apply(assign(context, &nodes), &nodes);
    result.inadmissible.lacks_room &= has_quota;
    if (!result.assignment && !has_quota) tell_if_it_never_fits(context, result.inadmissible, nodes);
  }
  if (result.can_start() && !deference.spares_kept_room()) reservations_.outdate();
  return result;
}

// Its prospects are worked out at once, so that its user hears of the cause and the time together.
void Admitter::park(const AdmissionContext& context, cache::Inadmissibility inadmissible, cache::NodeState& nodes) {
  cache::QueueState& queues = context.queues;
  inadmissible.backfilling = !context.may_preempt;
  if (inadmissible.remark.empty() && !context.entry.nomination) name_claimant(context, inadmissible);
  inadmissible.reason = inadmissible.reason.and_that(inadmissible.remark.str());
  if (clock_ == Clock::Virtual) inadmissible.hold_owner.reset();
  if (inadmissible.lacks_room && !inadmissible.backfilling) reservations_.note_roomless(context, inadmissible);
  queues.park(context.entry.workload->meta.key, std::move(inadmissible));
  head_bookings_.review(context.entry.accounting.cluster_queue, queues);
  keep_up_bookings(queues, nodes, context.now);
}

// For a Workload that could start at once.
std::optional<cache::Inadmissibility> Admitter::reason_to_wait(const AdmissionContext& context,
                                                               const Assignment& assignment,
                                                               cache::NodeState& nodes) const {
  if (config_.wait_for_pods_ready && config_.wait_for_pods_ready->block_admission &&
      context.queues.has_pods_not_ready()) {
    return cache::Inadmissibility{
        .reason = {"Waiting", "waiting for all admitted workloads to be in PodsReady condition"},
        .awaits_pods_ready = true};
  }
  if (context.entry.nomination) return std::nullopt;
  if (auto inadmissible = wait_for_preemptor(context, nodes)) return inadmissible;
  const HeadOrderKey order_key = order_.key_of(context.entry, assignment.borrow_level);
  return blocked_heads_.objection(context, order_key, request_of(context, assignment));
}

Admitter::Outcome Admitter::carry_out(const AdmissionContext& context, AssignmentResult result,
                                      cache::NodeState& nodes) {
  cache::QueueState& queues = context.queues;
  const api::ObjectKey& key = context.entry.workload->meta.key;
  if (context.entry.nomination && needs_nodes(context)) report_overdue_victims(context, nodes);
  if (!result.assignment) {
    if (context.entry.nomination) queues.drop_nomination(key);
    release_abandoned_room(queues, nodes);
    park(context, std::move(result.inadmissible), nodes);
    return Outcome::Parked;
  }
  if (auto inadmissible = backoff_of(context)) {
    park(context, std::move(*inadmissible), nodes);
    return Outcome::Parked;
  }
  if (!result.can_start()) {
    park(context, preempt_and_claim(context, std::move(result), nodes, evictions_), nodes);
    return Outcome::Preempting;
  }
  if (auto inadmissible = reason_to_wait(context, *result.assignment, nodes)) {
    park(context, std::move(*inadmissible), nodes);
    return Outcome::Parked;
  }
  if (result.assignment->borrow_level > 0) borrowers_.insert(context.entry.accounting.cluster_queue);
  head_bookings_.outdate();
  queues.assume(key, std::move(result.assignment->admission), start_if_admitted(context));
  sync_placeholders(key, queues, nodes, context.now, result.assignment->plan);
  release_abandoned_room(queues, nodes);
  return Outcome::Admitted;
}

}  // namespace berth::scheduler
