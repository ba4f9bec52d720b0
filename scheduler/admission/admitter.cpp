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

cache::Usage request_of(const Applicant& applicant, const Assignment& assignment) {
  return cache::usage_of(*applicant.entry.workload, assignment.admission);
}

// Backfill: it stands behind a head that is blocked, and nothing is kept for it.
bool would_pass(const cache::WorkloadEntry& entry, cache::QueueState& queues) {
  const Name& queue = entry.filing.cluster_queue;
  return queues.catalog().cluster_queues.named(queue)->spec.backfill && !entry.claim &&
         queues.first_in(queue) != &entry;
}

// In a StrictFIFO queue a Workload is also tried behind the first: to pass it, or for its claim.
bool leads_its_line(const Applicant& applicant) {
  return !applicant.queue().spec.strict_fifo ||
         applicant.queues.first_in(applicant.entry.filing.cluster_queue) == &applicant.entry;
}

// For a Workload that waits for quota. Returns whether it would wait in vain, and then tells it so.
bool tell_if_it_never_fits(const Applicant& applicant, cache::Blocker& blocker, cache::NodeState& nodes) {
  if (blocker.shortfalls.empty() || !needs_nodes(applicant)) return false;
  const std::optional<Name> why = why_it_never_fits(applicant, nodes);
  if (!why) return false;
  blocker.remark = fmt::format("Even with all the quota, Berth {}", why->str());
  blocker.node_changes |= cache::Change::Node;
  return true;
}

std::optional<cache::Blocker> backoff_of(const Applicant& applicant) {
  const cache::EvictionRecord* record = applicant.entry.evictions.get();
  if (record == nullptr || record->backoff_until <= applicant.now || applicant.entry.claim) return std::nullopt;
  const std::string message = fmt::format("It has been preempted again and again, so it is not admitted before {}",
                                          format_time(record->backoff_until));
  return cache::Blocker{.wait = {api::reason::pending, message}, .retry_at = record->backoff_until};
}

void warn_of_lost_room(cache::QueueState& queues, cache::NodeState& nodes, Time now) {
  for (const auto& [workload, why, time_left] : nodes.rooms().take_warnings()) {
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

cache::NodeNews Admitter::hear_news(cache::QueueState& queues, cache::NodeState& nodes, Time now) {
  cache::NodeNews news = nodes.take_news();
  std::ranges::sort(news.nodes);
  news.nodes.erase(std::ranges::unique(news.nodes).begin(), news.nodes.end());
  const bool eased = std::exchange(easings_heard_, queues.easings()) != queues.easings();
  if (eased) blocked_heads_.note_gains(queues, config_.scheduler, now);
  if (std::exchange(inputs_heard_, nodes.inputs()) != nodes.inputs()) queues.note_input();
  reservations_.hear(news.changes, eased);
  head_bookings_.hear(news.changes, eased);
  return news;
}

Deference Admitter::deference_of(const Applicant& applicant, const cache::Blocker& blocker) const {
  return {applicant, reservations_,
          blocker.passing ? head_bookings_.booking_in(applicant.entry.filing.cluster_queue) : nullptr};
}

bool Admitter::has_hope(const Applicant& applicant, cache::Blocker& blocker, const cache::Cluster& cluster) const {
  return Deference(applicant).leaves_hope(blocker, cluster) &&
         (!blocker.defers || deference_of(applicant, blocker).leaves_hope(blocker, cluster));
}

cache::WaitingLine::HopeTest Admitter::hope_test(cache::QueueState& queues, const cache::NodeState& nodes,
                                                 Time now) const {
  return [this, &queues, &nodes, now](const cache::WorkloadEntry& entry, cache::Blocker& blocker) {
    return has_hope({entry, queues, config_, now}, blocker, nodes.cluster());
  };
}

// One that no booking binds any more has a new cause to be told, and one that may displace pods has more ways to start.
void Admitter::wake_for_releases(cache::QueueState& queues, const cache::NodeState& nodes, Time now) {
  const auto may_displace = [&](const cache::RoomWish& wish) {
    return nodes.cluster().has_unqueued_below(wish.pod->priority);
  };
  const auto prospect_of = [&](const cache::WorkloadEntry& entry, cache::Blocker& blocker) {
    using enum cache::WaitingLine::Prospect;
    const Applicant applicant{entry, queues, config_, now};
    const Deference deference = deference_of(applicant, blocker);
    if (!deference.binds() || std::ranges::any_of(blocker.wishes, may_displace)) return NewCase;
    return deference.leaves_hope(blocker, nodes.cluster()) ? Hope : None;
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
  const cache::WaitingLine::HopeTest hopeful = hope_test(queues, nodes, now);
  do {
    release_abandoned_room(queues, nodes);
    const cache::NodeNews news = hear_news(queues, nodes, now);
    // Who is worth waking depends on them.
    keep_up_bookings(queues, nodes, now);
    const std::set<Name> stirred = queues.take_stirred(news, hopeful, now);
    // All go before any enters, since a head may have moved from one to another.
    for (const Name& queue : stirred) order_.withdraw(queue);
    for (const Name& queue : stirred) {
      blocked_heads_.review(queue, queues);
      if (!queues.claimants(queue).empty() && queues.catalog().cluster_queues.named(queue)->spec.strict_fifo)
        yield_claims_to({*queues.first_in(queue), queues, config_, now}, nodes);
      reservations_.review(queue, queues);
      head_bookings_.review(queue, queues);
      if (const cache::WorkloadEntry* head = queues.head(queue, hopeful)) order_.enter(*head);
    }
    keep_up_bookings(queues, nodes, now);
  } while (queues.is_stirred());
}

Admitter::Outcome Admitter::step(cache::QueueState& queues, cache::NodeState& nodes, Time now) {
  warn_of_lost_room(queues, nodes, now);
  last_resort_.serve(queues, nodes, now, evictions_);
  gather_heads(queues, nodes, now);

  while (!order_.empty()) {
    const Name queue = order_.first(queues.outlook());
    if (const cache::WorkloadEntry* head = queues.head(queue, hope_test(queues, nodes, now))) {
      const Applicant applicant{*head, queues, config_, now, !would_pass(*head, queues), &nodes};
      auto finding = judge(applicant, nodes);
      return finding ? carry_out(applicant, std::move(*finding), nodes) : finding.error();
    }
    order_.withdraw(queue);
  }
  if (borrowers_.empty()) {
    tell_stragglers(queues, now);
    return Outcome::NothingToTry;
  }
  for (const Name& queue : std::exchange(borrowers_, {})) queues.ease(queue);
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
bool Admitter::must_let_others_place(const Applicant& applicant, cache::NodeState& nodes) {
  if (nodes.has_unplanned_room()) return true;
  nodes.wake_pods();
  pods_went_first_ = !pods_went_first_ && nodes.waiting().hurry_above(lowest_pod_priority(applicant));
  return pods_went_first_;
}

// Quota alone comes first: it is far cheaper to ask than the nodes are, and it settles whose turn it is.
std::expected<Finding, Admitter::Outcome> Admitter::judge(const Applicant& applicant, cache::NodeState& nodes) {
  const ClaimSetAside aside(applicant, nodes);
  Finding finding = assign(applicant, nullptr);
  const bool lacks_only_quota = !finding.assignment && !tell_if_it_never_fits(applicant, finding.blocker, nodes);
  if (leads_its_line(applicant)) blocked_heads_.note(applicant, lacks_only_quota, order_);
  if (!finding.assignment) return finding;

  order_.enter(applicant.entry, finding.assignment->borrow_level, request_of(applicant, *finding.assignment),
               applicant.queues.outlook());
  if (order_.first(applicant.queues.outlook()) != applicant.entry.filing.cluster_queue)
    return std::unexpected(Outcome::Yielded);
  if (needs_nodes(applicant) && must_let_others_place(applicant, nodes))
    return std::unexpected(Outcome::AwaitsReplanning);

  // Bookings are asked only about what would fit without them, so that nobody else waits for them to change.
  const Deference deference(applicant, reservations_,
                            applicant.may_preempt ? nullptr : head_bookings_.booking_ahead_of(applicant, nodes));
  finding = deference.apply(std::move(finding), nullptr);
  if (finding.assignment && needs_nodes(applicant)) {
    const bool has_quota = finding.can_start();
    finding = deference.apply(assign(applicant, &nodes), &nodes);
    finding.blocker.lacks_room &= has_quota;
    if (!finding.assignment && !has_quota) tell_if_it_never_fits(applicant, finding.blocker, nodes);
  }
  if (finding.can_start() && !deference.spares_kept_room()) reservations_.outdate();
  return finding;
}

// Its prospects are worked out at once, so that its user hears of the cause and the time together.
void Admitter::park(const Applicant& applicant, cache::Blocker blocker, cache::NodeState& nodes) {
  cache::QueueState& queues = applicant.queues;
  blocker.passing = !applicant.may_preempt;
  if (blocker.remark.empty() && !applicant.entry.claim) name_claimant(applicant, blocker);
  blocker.wait = blocker.wait.and_that(blocker.remark.str());
  if (clock_ == Clock::Virtual) blocker.owner.reset();
  if (blocker.lacks_room && !blocker.passing) reservations_.note_roomless(applicant, blocker);
  queues.park(applicant.entry.workload->meta.key, std::move(blocker));
  head_bookings_.review(applicant.entry.filing.cluster_queue, queues);
  keep_up_bookings(queues, nodes, applicant.now);
}

// For a Workload that could start at once.
std::optional<cache::Blocker> Admitter::reason_to_wait(const Applicant& applicant, const Assignment& assignment,
                                                       cache::NodeState& nodes) const {
  if (config_.wait_for_pods_ready && config_.wait_for_pods_ready->block_admission && applicant.queues.has_starters()) {
    return cache::Blocker{.wait = {"Waiting", "waiting for all admitted workloads to be in PodsReady condition"},
                          .behind_starters = true};
  }
  if (applicant.entry.claim) return std::nullopt;
  if (auto blocker = wait_for_preemptor(applicant, nodes)) return blocker;
  const Precedence precedence = order_.precedence_of(applicant.entry, assignment.borrow_level);
  return blocked_heads_.objection(applicant, precedence, request_of(applicant, assignment));
}

Admitter::Outcome Admitter::carry_out(const Applicant& applicant, Finding finding, cache::NodeState& nodes) {
  cache::QueueState& queues = applicant.queues;
  const api::ObjectKey& key = applicant.entry.workload->meta.key;
  if (applicant.entry.claim && needs_nodes(applicant)) report_overdue_victims(applicant, nodes);
  if (!finding.assignment) {
    if (applicant.entry.claim) queues.drop_claim(key);
    release_abandoned_room(queues, nodes);
    park(applicant, std::move(finding.blocker), nodes);
    return Outcome::Parked;
  }
  if (auto blocker = backoff_of(applicant)) {
    park(applicant, std::move(*blocker), nodes);
    return Outcome::Parked;
  }
  if (!finding.can_start()) {
    park(applicant, preempt_and_claim(applicant, std::move(finding), nodes, evictions_), nodes);
    return Outcome::Preempting;
  }
  if (auto blocker = reason_to_wait(applicant, *finding.assignment, nodes)) {
    park(applicant, std::move(*blocker), nodes);
    return Outcome::Parked;
  }
  if (finding.assignment->borrow_level > 0) borrowers_.insert(applicant.entry.filing.cluster_queue);
  head_bookings_.outdate();
  queues.assume(key, std::move(finding.assignment->admission), start_if_admitted(applicant));
  settle_room(key, queues, nodes, applicant.now, finding.assignment->plan);
  release_abandoned_room(queues, nodes);
  return Outcome::Admitted;
}

}  // namespace berth::scheduler
