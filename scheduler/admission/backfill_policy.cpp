#include "scheduler/admission/backfill_policy.h"

#include <algorithm>
#include <chrono>

#include "scheduler/holds/hold_ledger.h"
#include "scheduler/holds/hold_limits.h"

namespace berth::scheduler {
namespace {

constexpr Duration sweep_interval = std::chrono::seconds{1};
// The pause after a forecast is some twenty times what the forecast took.
constexpr Duration pause_per_forecast = std::chrono::milliseconds{10};
constexpr Duration pause_per_pod = std::chrono::microseconds{10};
// A virtual clock needs no pauses, unless so many heads are due that each change would cost a step for each queue.
constexpr std::size_t most_heads_at_once = 16;
constexpr Duration virtual_pause_per_head = std::chrono::seconds{2};

}  // namespace

void BackfillPolicy::note_dirty(const Name& queue, const SchedulingContext& context) {
  const cache::WorkloadInfo* first = context.queues.pending().first(queue);
  // A preemptor's own hold keeps all that it needs.
  if (first != nullptr && first->nomination) first = nullptr;
  if (const auto known = by_queue_.find(queue); known != by_queue_.end()) {
    Head& head = known->second;
    if (first != nullptr && first->workload->meta.uid == head.uid) return;
    if (context.holds.find(HoldKind::Starved, head.key) == nullptr) context.queues.set_start_estimate(head.key, {});
    head.forecast.end(context);
    by_queue_.erase(known);
  }
  if (first == nullptr || !first->pending_reason) return;
  const Head& head =
      by_queue_.try_emplace(queue, first->key(), first->workload->meta.uid, CachedForecast(deadlines_, false))
          .first->second;
  if (is_worth_a_forecast(head, context.queues) && std::ranges::count(due_, queue) == 0) due_.push_front(queue);
}

void BackfillPolicy::note_events(cache::ClusterEvents events, bool quota_freed) {
  if (quota_freed || !events.empty()) outdate();
  if (events.without(cache::ClusterEvent::PodAdded).empty()) return;
  for (auto& [queue, head] : by_queue_) head.forecast.note_events(events);
}

bool BackfillPolicy::is_worth_a_forecast(const Head& head, const cache::QueueState& queues) const {
  const bool knows_any_end = !queues.quota().endings().empty() || !queues.catalog().reservations.empty();
  return head.binds() || (clock_ == Clock::Real && (head.forecast.hold() != nullptr || knows_any_end));
}

void BackfillPolicy::update_holds(const SchedulingContext& context) {
  if (due_.empty() && context.now >= next_sweep_ && last_sweep_ != generation_) {
    for (const auto& [queue, head] : by_queue_) {
      if (is_worth_a_forecast(head, context.queues)) due_.push_back(queue);
    }
    last_sweep_ = generation_;
    if (clock_ == Clock::Real) next_sweep_ = context.now + sweep_interval;
  }
  for (; !due_.empty() && context.now >= pause_until_; due_.pop_front()) {
    const auto head = by_queue_.find(due_.front());
    if (head == by_queue_.end() || head->second.made_at == generation_) continue;
    const std::optional<std::size_t> effort = update_hold(head->first, head->second, context);
    if (effort && clock_ == Clock::Real)
      pause_until_ = context.now + pause_per_forecast + (pause_per_pod * static_cast<std::int64_t>(*effort));
    if (clock_ == Clock::Virtual && due_.size() > most_heads_at_once)
      pause_until_ = context.now + virtual_pause_per_head;
  }
}

void BackfillPolicy::update_all_holds(const SchedulingContext& context) {
  for (auto& [queue, head] : by_queue_) update_hold(queue, head, context);
}

std::optional<Time> BackfillPolicy::next_alarm(const cache::QueueState& queues) const {
  if (!due_.empty()) return pause_until_;
  const auto is_worth_it = [&](const auto& each) { return is_worth_a_forecast(each.second, queues); };
  const bool wants_sweep = last_sweep_ != generation_ && std::ranges::any_of(by_queue_, is_worth_it);
  return wants_sweep ? std::optional(next_sweep_) : std::nullopt;
}

std::optional<std::size_t> BackfillPolicy::update_hold(const Name& queue, Head& head,
                                                       const SchedulingContext& scheduling) {
  head.made_at = generation_;
  const cache::WorkloadInfo* entry = scheduling.queues.find(head.key);
  if (entry == nullptr || !entry->accounting.queued || entry->accounting.cluster_queue != queue || entry->nomination ||
      scheduling.holds.find(HoldKind::Starved, head.key) != nullptr) {
    head.forecast.end(scheduling);
    return std::nullopt;
  }
  const AdmissionContext context{scheduling, *entry};
  const std::vector<const Hold*> earlier = context.holds.binding(HoldKind::Starved, starvation_.contender(context));
  if (head.forecast.renew(context, earlier)) return std::nullopt;

  const OwnersStarted started(context, earlier);
  Forecaster forecaster(context, HoldKind::BackfillHead);
  const bool is_feasible = forecaster.is_feasible();
  std::optional<Forecast> forecast = is_feasible ? forecaster.by_time_limits() : std::nullopt;
  if (is_feasible && !forecast && head.binds())
    forecast = forecaster.open_ended(FlavorQuery::QuotaScope::IfAlone, head.forecast.hold());
  if (head.forecast.replace(std::move(forecast), context) == CachedForecast::Update::Kept) return forecaster.effort();

  const Hold* hold = head.forecast.hold();
  std::vector<cache::Cause> estimate =
      hold != nullptr ? start_estimate_of(*hold, context) : std::vector<cache::Cause>();
  if (estimate.empty() && is_feasible &&
      entry->hold_timer.has_lapsed(context.now, context.config.scheduler.hold_timeout))
    estimate = {lapse_of(context)};
  context.queues.set_start_estimate(head.key, std::move(estimate));
  return forecaster.effort();
}

void BackfillPolicy::prepare_to_pass(const Name& queue, const SchedulingContext& context) {
  const auto found = by_queue_.find(queue);
  if (found == by_queue_.end() || (found->second.binds() && found->second.made_at == generation_)) return;
  found->second.forecast.let_lapse();
  update_hold(queue, found->second, context);
}

const Hold* BackfillPolicy::hold_of_head(const Name& queue, const HoldLedger& holds) const {
  const auto found = by_queue_.find(queue);
  if (found == by_queue_.end()) return nullptr;
  const Head& head = found->second;
  if (const Hold* starved = holds.find(HoldKind::Starved, head.key)) return starved;
  return head.made_at == generation_ ? head.forecast.hold() : nullptr;
}

}  // namespace berth::scheduler
