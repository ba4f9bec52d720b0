#pragma once

#include <cstdint>
#include <memory>

#include "client/event_loop.h"
#include "client/wake_limit.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming): Asio's name.
}

namespace berth::client {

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
  // From any thread. It ends the run under way, or else the next.
  void stop();

  boost::asio::io_context& context() { return *context_; }
  WakeLimit& wake_limit() { return wake_limit_; }

 private:
  void run_in_batches();

  Pace pace_;
  WakeLimit wake_limit_;
  std::unique_ptr<boost::asio::io_context> context_;
};

}  // namespace berth::client
