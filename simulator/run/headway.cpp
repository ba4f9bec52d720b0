#include "simulator/run/headway.h"

#include <utility>

namespace berth::simulator {
namespace {

// Between two milestones, every job that waits may be tried again many times over.
constexpr std::int64_t steps_for_any_run = 1'000'000;
constexpr std::int64_t steps_per_job = 100;
constexpr std::int32_t futile_timeouts = 3;
// Enough for many holds to have had their turn.
constexpr std::int64_t most_idle_alarms = 200;

}  // namespace

Headway::Headway(std::size_t jobs, Duration longest_alarm)
    : most_steps_(steps_for_any_run + (steps_per_job * static_cast<std::int64_t>(jobs))),
      longest_alarm_(longest_alarm) {}

void Headway::note_milestone(Time now) {
  ++milestones_;
  ++changes_;
  steps_ = 0;
  note_activity(now);
}

void Headway::note_start(Time now) {
  ++changes_;
  note_activity(now);
}

bool Headway::note_eviction(Streak& evictions, Time now) {
  note_activity(now);
  extend(evictions, milestones_);
  return evictions.length < most_evictions;
}

bool Headway::is_futile(const Streak& timeouts) const {
  return timeouts.as_of == changes_ && timeouts.length >= futile_timeouts;
}

bool Headway::alarms_are_idle(Time now) const {
  return idle_alarms_ >= most_idle_alarms && now - idle_since_ > longest_alarm_;
}

void Headway::extend(Streak& streak, std::uint64_t as_of) {
  if (std::exchange(streak.as_of, as_of) != as_of) streak.length = 0;
  ++streak.length;
}

void Headway::note_activity(Time now) {
  idle_alarms_ = 0;
  idle_since_ = now;
}

}  // namespace berth::simulator
