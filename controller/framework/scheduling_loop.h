#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>

#include "base/time.h"

namespace berth::controller {

struct CycleResult {
  enum class Pace : std::uint8_t {
    // The cycle made progress: run the next at once.
    KeepGoing,
    // The cycle made no progress, but has something to retry: wait, twice as long each time.
    SlowDown,
    // Nothing to retry: sleep until woken.
    Idle,
  };

  Pace pace = Pace::Idle;
  // When something falls due by the clock alone. No wait lasts longer.
  std::optional<Duration> due_in;
};

// What the loop waits on. Tests put a fake clock here.
class Sleeper {
 public:
  virtual ~Sleeper() = default;
  // Ends after `limit`, on a stop, or when woken. Without a limit, only on the last two.
  virtual void sleep(std::optional<Duration> limit, const std::stop_token& stop) = 0;
};

class WakeableSleeper final : public Sleeper {
 public:
  void sleep(std::optional<Duration> limit, const std::stop_token& stop) override;
  // Never lost: with no sleep under way, it ends the next one. Safe on any thread.
  void wake();

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool woken_ = false;
};

struct Pacing {
  Duration initial;
  Duration max;
};

// Runs cycles on the calling thread until `stop` is requested. Only progress resets the SlowDown wait.
void run_scheduling_loop(const std::function<CycleResult()>& cycle, const std::function<Pacing()>& pacing,
                         Sleeper& sleeper, const std::stop_token& stop);

}  // namespace berth::controller
