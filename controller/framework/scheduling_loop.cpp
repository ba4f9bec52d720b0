#include "controller/framework/scheduling_loop.h"

#include <algorithm>
#include <utility>

namespace berth::controller {

void WakeableSleeper::sleep(std::optional<Duration> limit, const std::stop_token& stop) {
  // Limits come from users' objects, and the clock counts nanoseconds in 64 bits.
  constexpr Duration forever = std::chrono::years{100};
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop, std::min(limit.value_or(forever), forever), [this] { return woken_; });
  woken_ = false;
}

void WakeableSleeper::wake() {
  std::unique_lock lock(mutex_);
  if (std::exchange(woken_, true)) return;
  lock.unlock();
  changed_.notify_one();
}

void run_scheduling_loop(const std::function<CycleResult()>& cycle, const std::function<Pacing()>& pacing,
                         Sleeper& sleeper, const std::stop_token& stop) {
  Duration backoff = pacing().initial;
  while (!stop.stop_requested()) {
    const CycleResult result = cycle();
    switch (result.pace) {
      case CycleResult::Pace::KeepGoing: backoff = pacing().initial; break;
      case CycleResult::Pace::SlowDown:
        sleeper.sleep(std::min(backoff, result.due_in.value_or(backoff)), stop);
        backoff = std::min(2 * backoff, pacing().max);
        break;
      case CycleResult::Pace::Idle: sleeper.sleep(result.due_in, stop); break;
    }
  }
}

}  // namespace berth::controller
