#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>

#include "base/time.h"
#include "scheduler/framework/decisions.h"

namespace berth::controller {

using scheduler::CycleResult;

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
