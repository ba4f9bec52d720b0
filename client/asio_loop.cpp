#include "client/asio_loop.h"

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <thread>
#include <utility>

namespace berth::client {
namespace {

namespace asio = boost::asio;

// Delays come from users' objects, and the clock counts nanoseconds in 64 bits.
constexpr Duration longest_delay = std::chrono::years{100};

class Timer final : public Operation {
 public:
  Timer(asio::io_context& context, Duration delay, EventLoop::Task task)
      : timer_(context, std::clamp(delay, Duration{}, longest_delay)),
        task_(std::make_shared<EventLoop::Task>(std::move(task))) {
    // An expired timer can no longer be cancelled, so the handler asks whether the task is still there.
    timer_.async_wait([weak = std::weak_ptr(task_)](const boost::system::error_code&) {
      if (const auto due = weak.lock()) std::exchange(*due, nullptr)();
    });
  }

 private:
  asio::steady_timer timer_;
  std::shared_ptr<EventLoop::Task> task_;
};

}  // namespace

AsioLoop::AsioLoop(Pace pace) : pace_(pace), context_(std::make_unique<asio::io_context>(1)) {}
AsioLoop::~AsioLoop() = default;

Instant AsioLoop::now() const { return std::chrono::steady_clock::now(); }

Time AsioLoop::wall_time() const { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

void AsioLoop::post(Task task) { asio::post(*context_, std::move(task)); }

std::unique_ptr<Operation> AsioLoop::after(Duration delay, Task task) {
  return std::make_unique<Timer>(*context_, delay, std::move(task));
}

void AsioLoop::run() {
  auto keep_running = asio::make_work_guard(*context_);
  if (pace_ == Pace::Gathering) {
    while (context_->run_one() > 0) {
      context_->poll();
      std::this_thread::sleep_until(wake_limit_.note_wake_up(now()));
    }
  } else {
    context_->run();
  }
  // Letting go of the last work stops the context, so that must come before the restart.
  keep_running.reset();
  context_->restart();
}

void AsioLoop::stop() { context_->stop(); }

}  // namespace berth::client
