#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>

#include "base/time.h"
#include "client/event_loop.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming): Asio's name.
}

namespace berth::client {

// Spaces out the wake-ups of a loop under steady load, so that each finds several things to do: waking with cold caches
// costs more than most tasks. A short run of wake-ups, such as one job's start, is not delayed.
class WakeLimit {
 public:
  using Span = Instant::duration;

  static constexpr Span shortest_interval = std::chrono::milliseconds{5};
  static constexpr Span longest_interval = std::chrono::milliseconds{25};
  // The intervals that a loop may save up while it is quiet.
  static constexpr Span credit = std::chrono::seconds{1};

  // The slower the server answers, the less a pause matters beside that.
  void note_round_trip(Span time) {
    interval_ += (std::clamp(time / round_trip_share, shortest_interval, longest_interval) - interval_) / smoothing;
  }

  // Counts a wake-up that ends now, and returns the earliest time for the next.
  Instant note_wake_up(Instant now) { return next_ = std::max(next_, now - credit) + interval_; }

 private:
  static constexpr int round_trip_share = 4;
  static constexpr int smoothing = 4;

  Span interval_ = shortest_interval;
  Instant next_ = Instant::min();
};

// The real event loop. It outlives whatever uses it, and is not run again once any of that is destroyed.
class AsioLoop final : public EventLoop {
 public:
  // Under steady load, a gathering loop runs its tasks in batches, a few milliseconds late: see WakeLimit.
  enum class Pace : std::uint8_t { Prompt, Gathering };

  explicit AsioLoop(Pace pace = Pace::Prompt);
  ~AsioLoop() override;

  Instant now() const override;
  Time wall_time() const override;
  void post(Task task) override;
  [[nodiscard]] std::unique_ptr<Operation> after(Duration delay, Task task) override;

  // Runs tasks on the calling thread until `stop`. What a task throws comes out here.
  void run();
  // From any thread. Ends the run under way, or else the next.
  void stop();

  boost::asio::io_context& context() { return *context_; }
  WakeLimit& wake_limit() { return wake_limit_; }

 private:
  Pace pace_;
  WakeLimit wake_limit_;
  std::unique_ptr<boost::asio::io_context> context_;
};

}  // namespace berth::client
