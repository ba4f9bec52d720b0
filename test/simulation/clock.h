#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "test/support/fake_loop.h"

namespace berth::simulation {

using namespace std::chrono_literals;

// The one loop on which everything runs, with timers that nobody has to keep.
class Clock {
 public:
  test::FakeLoop& loop() { return loop_; }
  Duration elapsed() const { return loop_.wall_time() - test::FakeLoop::start_time; }
  // As an object stores it.
  std::string timestamp(Duration ahead = {}) const { return format_time(loop_.wall_time() + ahead); }

  // Tasks that fall due together run in the order of these calls.
  void later(Duration delay, client::EventLoop::Task task) {
    const std::uint64_t id = ++last_id_;
    timers_[id] = loop_.after(delay, [this, id, task = std::move(task)]() mutable {
      timers_.erase(id);
      task();
    });
  }

 private:
  test::FakeLoop loop_;
  std::uint64_t last_id_ = 0;
  std::unordered_map<std::uint64_t, std::unique_ptr<client::Operation>> timers_;
};

}  // namespace berth::simulation
