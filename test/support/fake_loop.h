#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "client/event_loop.h"

namespace berth::test {

// An event loop that runs only when told to, on a clock that moves only when told to. One thread.
// It must outlive its timers.
class FakeLoop final : public client::EventLoop {
 public:
  static constexpr Time start_time{std::chrono::sys_days{std::chrono::year{2030} / 1 / 1}};

  Instant now() const override { return Instant{} + elapsed_; }
  Time wall_time() const override { return start_time + elapsed_; }
  void post(Task task) override { schedule({}, std::move(task)); }
  std::unique_ptr<client::Operation> after(Duration delay, Task task) override {
    return std::make_unique<Timer>(*this, schedule(delay, std::move(task)));
  }

  // Runs all that is due, and all that this posts.
  void run() { advance({}); }

  // Moves the clock, running each task at its own time on the way.
  void advance(Duration by) {
    const Duration end = elapsed_ + by;
    while (!tasks_.empty() && tasks_.begin()->first.first <= end) {
      auto next = tasks_.extract(tasks_.begin());
      elapsed_ = next.key().first;
      next.mapped()();
    }
    elapsed_ = end;
  }

  // Whether no task or timer is left.
  bool idle() const { return tasks_.empty(); }

 private:
  using Slot = std::pair<Duration, std::uint64_t>;

  class Timer final : public client::Operation {
   public:
    Timer(FakeLoop& loop, Slot slot) : loop_(loop), slot_(std::move(slot)) {}
    ~Timer() override { const auto cancelled = loop_.tasks_.extract(slot_); }

   private:
    FakeLoop& loop_;
    Slot slot_;
  };

  Slot schedule(Duration delay, Task task) {
    const Slot slot{elapsed_ + std::max(delay, Duration{}), ++scheduled_};
    tasks_.emplace(slot, std::move(task));
    return slot;
  }

  Duration elapsed_{};
  std::uint64_t scheduled_ = 0;
  std::map<Slot, Task> tasks_;
};

}  // namespace berth::test
