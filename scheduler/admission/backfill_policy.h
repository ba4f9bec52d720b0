#pragma once

#include <deque>
#include <map>
#include <optional>

#include "scheduler/admission/starvation_policy.h"

namespace berth::scheduler {

// Makes the BackfillHead holds, which say when and where the blocked head of each queue can start. A hold also gives
// the head its start estimate, so queues without backfill have one too, which binds nobody. A hold is brought up to
// date before any Workload passes the head. Other updates are paced, to take a small share of the scheduler's time.
class BackfillPolicy {
 public:
  BackfillPolicy(const StarvationPolicy& starvation, ForecastDeadlines& deadlines, Clock clock)
      : starvation_(starvation), deadlines_(deadlines), clock_(clock) {}

  void note_events(cache::ClusterEvents events, bool quota_freed);
  void note_dirty(const Name& queue, const SchedulingContext& context);
  void outdate() { ++generation_; }
  // Makes the forecasts that are due, as far as the pacing allows.
  void update_holds(const SchedulingContext& context);
  // Makes all the forecasts, however long that takes.
  void update_all_holds(const SchedulingContext& context);
  std::optional<Time> next_alarm(const cache::QueueState& queues) const;

  // For a Workload that is about to pass the head of this queue: brings the head's hold up to date.
  void prepare_to_pass(const Name& queue, const SchedulingContext& context);
  // The hold of the queue's blocked head: its Starved hold if it has one. Null if it has none, or that may be outdated.
  const Hold* hold_of_head(const Name& queue, const HoldLedger& holds) const;

 private:
  struct Head {
    // Whether some Workload has been judged by the head's hold.
    bool binds() const { return forecast.may_lapse(); }

    api::ObjectKey key;
    Name uid;
    CachedForecast forecast;
    // The `generation_` that the forecast was made at. Zero for never.
    std::uint64_t made_at = 0;
  };

  bool is_worth_a_forecast(const Head& head, const cache::QueueState& queues) const;
  // Returns the forecaster's effort, or nothing if no forecast had to be made.
  std::optional<std::size_t> update_hold(const Name& queue, Head& head, const SchedulingContext& scheduling);

  const StarvationPolicy& starvation_;
  ForecastDeadlines& deadlines_;
  Clock clock_;
  std::map<Name, Head> by_queue_;
  // Grows with every change to quota or nodes.
  std::uint64_t generation_ = 1;
  std::deque<Name> due_;
  Time pause_until_{};
  // When all the heads may next become due, and the `generation_` at which they last did.
  Time next_sweep_{};
  std::uint64_t last_sweep_ = 0;
};

}  // namespace berth::scheduler
