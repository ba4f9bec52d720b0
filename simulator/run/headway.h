#pragma once

#include <cstddef>
#include <cstdint>

#include "base/time.h"

namespace berth::simulator {

// Tells a run that gets on from one that has come to rest, and from one that would never end. Only the Engine's own
// steps are counted, so the verdict is the same on every machine.
//
// A *milestone* is a job's arrival, first start or end. A run has only so many, and only so many steps may lie between
// two, so every run ends.
class Headway {
 public:
  // One job's evictions of one sort, since the count was last started afresh.
  struct Streak {
    std::uint64_t as_of = 0;
    std::int32_t length = 0;
  };

  // Of one job between two milestones. Timeouts do not count, since a backoff spaces them out.
  static constexpr std::int32_t most_evictions = 1000;

  // No alarm that rings only once is set further ahead than `longest_alarm`.
  Headway(std::size_t jobs, Duration longest_alarm);

  void note_milestone(Time now);
  // Any start of a job.
  void note_start(Time now);
  void note_alarm() { ++idle_alarms_; }
  void note_timeout(Streak& timeouts) const { extend(timeouts, changes_); }
  // These two return whether the run may go on.
  [[nodiscard]] bool note_eviction(Streak& evictions, Time now);
  [[nodiscard]] bool note_step() { return ++steps_ <= most_steps_; }

  // Whether the job has timed out so often, while nothing else changed, that it would do so for ever.
  bool is_futile(const Streak& timeouts) const;
  // Whether the scheduler's alarms only come round again to no effect, as those of a hold that lapses and resumes do.
  bool alarms_are_idle(Time now) const;
  std::int64_t most_steps() const { return most_steps_; }

 private:
  static void extend(Streak& streak, std::uint64_t as_of);
  void note_activity(Time now);

  std::int64_t most_steps_;
  Duration longest_alarm_;
  std::uint64_t milestones_ = 0;
  // Milestones and starts.
  std::uint64_t changes_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t idle_alarms_ = 0;
  Time idle_since_{};
};

}  // namespace berth::simulator
