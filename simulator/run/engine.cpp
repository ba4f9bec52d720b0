// The Engine's clock and loop.

#include "simulator/run/engine.h"

#include <fmt/core.h>

#include <algorithm>

#include "simulator/run/arrival.h"

namespace berth::simulator {
namespace {

// Monotonic time counts nanoseconds in 64 bits.
constexpr Duration longest_run = std::chrono::years{200};
constexpr int half_lives_to_settle = 10;

// Past usage goes on changing when nothing else does, and can bring another Workload to the head of a StrictFIFO queue.
bool may_be_reordered(const cache::QueueState& queues) {
  return std::ranges::any_of(queues.catalog().cluster_queues, [&](const auto& entry) {
    const auto& [key, queue] = entry;
    return queue->spec.by_usage && queue->spec.strict_fifo && queues.quota().cluster_queue_counts(key.name).pending > 1;
  });
}

Duration longest_alarm(const scheduler::Snapshot& cluster) {
  Duration longest = std::max(cluster.config.scheduler.reserve_after, cluster.config.scheduler.replan_timeout);
  for (const auto& [key, queue] : cluster.queues.catalog().cluster_queues)
    longest = std::max({longest, queue->spec.min_runtime, queue->spec.terms.max_wait.value_or(Duration{})});
  return longest;
}

// Storing a new pending reason would decide nothing, and thousands can change with every job that ends.
bool only_has_a_new_reason(const cache::WorkloadInfo& entry) {
  return entry.accounting.queued &&
         entry.workload->status.conditions.if_false(api::condition::quota_reserved) != nullptr;
}

}  // namespace

Engine::Engine(scheduler::Snapshot& cluster, std::vector<Submission> work, const Period& period)
    : cluster_(cluster),
      pods_(cluster.nodes),
      usage_(cluster.queues),
      headway_(work.size(), longest_alarm(cluster)),
      start_(period.start),
      as_of_(std::min(period.start, period.saved)),
      now_(start_),
      progress_{.jobs = work.size()} {
  jobs_.reserve(work.size());
  for (Submission& each : work) {
    const bool was_running = holds_quota(each) || std::ranges::any_of(each.residents, [](const api::PodPtr& pod) {
                               return pod->meta.created != Time{};
                             });
    if (was_running) each.submit_at = {};
    timers_.insert({start_ + each.submit_at, Due::Submit, jobs_.size()});
    jobs_.push_back({.work = std::move(each)});
  }
  for (const auto& [key, queue] : cluster.queues.catalog().local_queues) local_queues_.push_back(key);
  std::ranges::sort(local_queues_);
  for (std::size_t index = 0; index < local_queues_.size(); ++index) timers_.insert({start_, Due::Sample, index});
}

SimulationResult Engine::run(const std::function<void(const Progress&)>& on_progress) && {
  while (cut_short_.empty() && !is_at_rest()) {
    const Time next = next_moment();
    if (next - start_ > longest_run) {
      cut_short_ = "it would last more than 200 years";
      break;
    }
    now_ = std::max(now_, next);
    if (next_alarm_ <= now_) headway_.note_alarm();
    while (!timers_.empty() && timers_.begin()->time <= now_) fire(timers_.extract(timers_.begin()).value());
    settle();
    usage_.note(elapsed());
    progress_.clock = elapsed();
    if (on_progress) on_progress(progress_);
  }
  return conclude();
}

void Engine::set_timer(std::optional<Time>& slot, std::optional<Time> time, Due due, std::size_t job) {
  if (slot == time) return;
  if (slot) timers_.erase({*slot, due, job});
  slot = time;
  if (slot) timers_.insert({*slot, due, job});
}

bool Engine::can_change_anything(const Timer& timer) const {
  if (timer.due != Due::Review) return timer.due != Due::Sample;
  const SimulatedJob& job = jobs_[timer.index];
  return job.is_running || !headway_.is_futile(job.timeouts);
}

bool Engine::usage_has_settled() const {
  const std::optional<api::UsageRules>& rules = cluster_.config.admission_fair_sharing;
  return !rules || (elapsed() - last_event_) / half_lives_to_settle >= rules->half_life;
}

bool Engine::is_at_rest() const {
  const auto matters = [this](const Timer& timer) { return can_change_anything(timer); };
  if (std::any_of(timers_.rbegin(), timers_.rend(), matters)) return false;
  if (next_alarm_ - start_ <= longest_run && !headway_.alarms_are_idle(now_)) return false;
  return timers_.empty() || usage_has_settled() || !may_be_reordered(cluster_.queues);
}

// Once past usage has settled, one sample at the next moment does for all those in between.
Time Engine::next_moment() const {
  const bool samples = !usage_has_settled();
  const auto first =
      std::ranges::find_if(timers_, [&](const Timer& timer) { return samples || timer.due != Due::Sample; });
  return first == timers_.end() ? next_alarm_ : std::min(next_alarm_, first->time);
}

// Counts a step.
bool Engine::may_go_on() {
  if (cut_short_.empty() && !headway_.note_step())
    cut_short_ = fmt::format("no job arrived, first started or ended in {} steps", headway_.most_steps());
  return cut_short_.empty();
}

void Engine::fire(const Timer& timer) {
  switch (timer.due) {
    case Due::Finish: finish(timer.index); break;
    case Due::Submit: submit(timer.index); break;
    case Due::Review:
      jobs_[timer.index].review_at.reset();
      to_review_.insert(timer.index);
      break;
    case Due::Sample:
      if (const auto next = cluster_.queues.fair_sharing().sample(local_queues_[timer.index], now_))
        timers_.insert({*next, Due::Sample, timer.index});
      break;
  }
}

// Runs cycles until nothing more happens at this moment. Whatever a step decides is carried out before the next step.
void Engine::settle() {
  for (bool is_busy = true; is_busy && may_go_on();) {
    review_all();
    is_busy = false;
    const scheduler::CycleResult result =
        cluster_.scheduler.cycle({now_, Instant(elapsed())}, [&](scheduler::Decisions decisions) {
          carry_out(std::move(decisions));
          is_busy |= review_all();
          return may_go_on();
        });
    is_busy |= result.pace != scheduler::CycleResult::Pace::Idle;
    next_alarm_ = result.due_in ? now_ + *result.due_in : Time::max();
  }
}

// Returns whether there was any job to review.
bool Engine::review_all() {
  const bool any = !to_review_.empty();
  while (!to_review_.empty() && cut_short_.empty()) review(to_review_.extract(to_review_.begin()).value());
  return any;
}

void Engine::carry_out(scheduler::Decisions decisions) {
  note_stale(decisions.stale);
  for (const auto& notice : decisions.pending_pods) pods_.note(notice);
  for (const auto& binding : decisions.bindings) to_review_.insert(pods_.bind(binding, now_));
  for (const auto& eviction : decisions.evictions) {
    const std::optional<std::size_t> victim = pods_.owner_of(*eviction.victim);
    if (!victim) continue;
    stop(*victim, api::reason::preempted);
    to_review_.insert(*victim);
  }
  for (auto& lost : decisions.lost_rooms) {
    // An autoscaler is taken to have brought the nodes.
    if (lost.awaited_nodes) continue;
    jobs_[by_workload_.at(lost.workload)].room_lost = std::move(lost.why);
    to_review_.insert(by_workload_.at(lost.workload));
  }
  for (auto& moved : decisions.layouts) {
    jobs_[by_workload_.at(moved.workload)].layouts[moved.pod_set] = std::move(moved.layout);
    to_review_.insert(by_workload_.at(moved.workload));
  }
}

void Engine::note_stale(const cache::StaleStatuses& stale) {
  for (const Name& queue : stale.cluster_queues) usage_.touch(queue);
  for (const Name& reservation : stale.reservations) note_reservation(reservation);
  for (const api::ObjectKey& workload : stale.workloads) {
    const cache::WorkloadInfo* entry = cluster_.queues.find(workload);
    if (entry != nullptr && !only_has_a_new_reason(*entry)) to_review_.insert(by_workload_.at(workload));
  }
}

void Engine::note_reservation(const Name& name) {
  const api::Reservation::Spec& spec = cluster_.queues.catalog().reservations.named(name)->spec;
  const api::Reservation::Status& status = *cluster_.queues.reservation_status(name);
  const api::Condition* lacking = status.conditions.if_false(api::condition::nodes_reserved);
  const ReservationOutcome first{
      name, spec.start - start_, spec.end() - start_, {}, lacking != nullptr ? lacking->message.string() : ""};
  ReservationOutcome& outcome = reservations_.try_emplace(name, first).first->second;
  if (!status.nodes.empty()) outcome.nodes = status.nodes;
}

SimulationResult Engine::conclude() {
  if (cluster_.queues.pending().refresh_stale_reasons() > 0) settle();
  if (!cut_short_.empty()) last_event_ = elapsed();
  SimulationResult outcome{.end = last_event_, .cut_short = cut_short_, .queues = std::move(usage_).close(last_event_)};
  for (std::size_t index = 0; index < jobs_.size(); ++index) {
    close_record(index);
    jobs_[index].outcome.recorded = jobs_[index].work.recorded;
    if (!jobs_[index].work.is_part_of_a_node) outcome.jobs.push_back(std::move(jobs_[index].outcome));
  }
  for (auto& [name, reservation] : reservations_) outcome.reservations.push_back(std::move(reservation));
  for (const cache::NodeInfo& node : cluster_.nodes.cluster().nodes()) {
    if (node.node) outcome.nodes.push_back(node.name);
  }
  return outcome;
}

}  // namespace berth::simulator
